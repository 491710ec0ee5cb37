// Several jobs on one tree of proxies.
#include <csignal>

#include "tests/simulation/unit/tree_fixture.hpp"

namespace iolaus::simulation {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// It writes a line each second, for 100 s.
constexpr RankProgram writer{.lines = 100, .between_lines = 1s, .leaves_daemon = true};

void expect_success(const JobHistory& history) {
    EXPECT_THAT(history.events, ElementsAre("started", "reaped", "ended"));
    for (const Rank* rank : history.ranks->ranks) EXPECT_EQ(rank->process().wait_status, 0);
}

TEST_F(Tree, StoppingOneJobLeavesTheRanksDaemonsAndOutputOfAnother) {
    const JobHistory& stopped = submit({1, 2, 3}, writer);
    const JobHistory& other = submit({2, 3, 4}, writer);
    cluster_.run_for(10s);
    in_mpiexec([&] { job(stopped).stop(); });

    ASSERT_TRUE(run_until(stopped, "ended"));
    EXPECT_THAT(stopped.events, ElementsAre("started", "reaped", "ended"));
    EXPECT_EQ(stopped.ranks->ended, 6U);
    EXPECT_EQ(living(stopped.ranks->daemons), 0U);
    EXPECT_EQ(other.ranks->ended, 0U);

    ASSERT_TRUE(run_until(other, "ended"));
    ASSERT_TRUE(shut_down(/*ends_leftovers=*/false));
    expect_success(other);
    EXPECT_EQ(living(other.ranks->daemons), 6U);
    EXPECT_EQ(other.ranks->all_lines_delivered(), 600U);
    EXPECT_EQ(stopped.ranks->all_lines_delivered(), 6 * 9U);
    EXPECT_EQ(cluster_.output().damaged_lines, 0U);
}

TEST_F(Tree, ACrashEndsOnlyItsOwnJob) {
    const JobHistory& crashed = submit({1, 2}, writer);
    const JobHistory& other = submit({1, 2}, writer);
    cluster_.run_for(10s);
    crashed.ranks->ranks[3]->process().signal(SIGSEGV);

    ASSERT_TRUE(run_until(other, "ended"));
    ASSERT_THAT(crashed.events, ElementsAre("started", "failed", "reaped", "ended"));
    EXPECT_EQ(crashed.failures[0].cause, "rank 3 of spawned job 1 on sim2 was killed by SIGSEGV");
    expect_success(other);
}

TEST_F(Tree, AJobOfOneRankSendsNothingToOtherHosts) {
    RangeSet receivers;
    kernel().on_envelope = [&](const Process& receiver, const Envelope& envelope) {
        if (envelope.topic != Topic::link) receivers.add(receiver.node.index);  // Heartbeats go on.
    };
    const JobHistory& history = submit({3}, {}, 1);
    ASSERT_TRUE(run_until(history, "ended"));
    cluster_.run_for(1s);
    expect_success(history);
    EXPECT_EQ(receivers.text(), "0,3");
}

TEST_F(Tree, ALostHostFailsOnlyTheJobsOnItAndTheOwnerDecidesWhatFollows) {
    const JobHistory& hit = submit({3, 4}, writer);
    const JobHistory& other = submit({1, 3}, writer);
    cluster_.run_for(10s);
    cluster_.find(4, "iolaus-proxy")->signal(SIGKILL);

    ASSERT_TRUE(run_until(other, "ended"));
    ASSERT_THAT(hit.events, ElementsAre("started", "failed", "reaped", "ended"));
    EXPECT_THAT(hit.failures[0].cause, HasSubstr("lost sim4"));
    EXPECT_EQ(hit.ranks->ended, 4U);
    EXPECT_EQ(living(hit.ranks->daemons), 0U);
    expect_success(other);

    // This owner chose to go on, so the other hosts still take jobs.
    EXPECT_THAT(tree_failures_, ElementsAre(HasSubstr("lost sim4")));
    EXPECT_EQ(manager_->unusable_hosts().text(), "4");
    const JobHistory& next = submit({1, 2, 3}, {});
    ASSERT_TRUE(run_until(next, "ended"));
    expect_success(next);
    EXPECT_TRUE(shut_down(/*ends_leftovers=*/true));
}

TEST_F(Tree, EndedJobsAreReleasedOnBothSides) {
    const Process& proxy = *cluster_.find(2, "iolaus-proxy");
    const auto held_after = [&](int jobs) {
        for (int count = 0; count < jobs; ++count) {
            const JobHistory& history = submit({2}, {.computes = 1ms * (count % 2)});
            if (count % 2 == 1) in_mpiexec([&] { job(history).stop(); });
            EXPECT_TRUE(run_until(history, "ended"));
        }
        cluster_.run_for(1s);
        return std::pair(proxy.image->heap.held(),
                         std::count(proxy.files.begin(), proxy.files.end(), nullptr) - std::ssize(proxy.files));
    };
    // The signal sentinel stays once a job has lasted long enough to start it.
    ASSERT_TRUE(run_until(submit({2}, {.computes = 100ms}), "ended"));
    const auto before = held_after(4);
    EXPECT_EQ(held_after(40), before);
    EXPECT_THAT(manager_->jobs(), IsEmpty());
}

TEST_F(Tree, LeftoversOfReleasedJobsAreEndedOnRequest) {
    const JobHistory& history = submit({1, 2}, {.leaves_daemon = true});
    ASSERT_TRUE(run_until(history, "ended"));
    EXPECT_EQ(living(history.ranks->daemons), 4U);
    ASSERT_TRUE(shut_down(/*ends_leftovers=*/true));
    EXPECT_EQ(living(history.ranks->daemons), 0U);
}

/// Stop is urgent, so it overtakes a Start that waits in the same queue.
TEST_F(Tree, NoRankStartsWhenStopOvertakesStart) {
    std::vector<std::size_t> commands;
    kernel().on_envelope = [&](const Process& receiver, const Envelope& envelope) {
        if (receiver.node.index == 1 && envelope.topic == Topic::job && envelope.from == the_launcher)
            commands.push_back(envelope.open<JobCommand>().index());
    };
    struct StopOnApproval final : JobPart {
        StopOnApproval(EventLoop& its_loop, Job& its_job) : loop(its_loop), job(its_job) {}
        void review() override {
            loop.defer([this] { job.stop(); });
        }
        EventLoop& loop;
        Job& job;
    };
    const JobHistory& history = submit({1}, writer);
    in_mpiexec([&] { job(history).attach(std::make_unique<StopOnApproval>(manager_->loop(), job(history))); });

    ASSERT_TRUE(run_until(history, "ended"));
    cluster_.run_for(1s);
    const auto index = [](const JobCommand& command) { return command.index(); };
    EXPECT_THAT(commands, ElementsAre(index(command::Prepare{}), index(command::Stop{}),
                                      index(command::Start{}), index(command::Release{})));
    EXPECT_THAT(history.events, ElementsAre("reaped", "ended"));
    EXPECT_EQ(history.ranks->started, 0U);
}

TEST_F(Tree, AStopAtAnyMomentOfTheStartLeavesNoProcess) {
    const std::size_t idle = cluster_.living_processes();
    for (Duration delay{}; delay < 7ms; delay += 70us) {
        const JobHistory& history = submit({2}, writer, 20);
        cluster_.run_for(delay);
        in_mpiexec([&] { job(history).stop(); });
        ASSERT_TRUE(run_until(history, "ended")) << delay.count();
        EXPECT_THAT(history.failures, IsEmpty());
        cluster_.run_for(10ms);
        ASSERT_LE(cluster_.living_processes(), idle + 1) << delay.count();  // The sentinel may have started.
    }
}

TEST_F(Tree, AStuckCheckRefusesItsJobAndTheHostRecovers) {
    const JobHistory& running = submit({2}, writer);
    cluster_.run_for(1s);
    kernel().node(2).worker_hangs = true;
    const JobHistory& stuck = submit({1, 2}, {});
    ASSERT_TRUE(run_until(stuck, "ended"));
    ASSERT_THAT(stuck.events, ElementsAre("failed", "reaped", "ended"));
    EXPECT_THAT(stuck.failures[0].cause, AllOf(HasSubstr("sim2"), HasSubstr("a file system may hang")));
    EXPECT_EQ(stuck.ranks->started, 0U);

    cluster_.run_for(1s);
    kernel().node(2).worker_hangs = false;
    kernel().node(2).wake_blocked_threads();
    const JobHistory& next = submit({2}, {});
    ASSERT_TRUE(run_until(running, "ended"));
    expect_success(running);
    expect_success(next);
    EXPECT_THAT(tree_failures_, IsEmpty());
}

TEST_F(Tree, AStuckExecFailsItsJobAndItsProcessIsEnded) {
    kernel().node(2).exec_hangs = true;
    const JobHistory& stuck = submit({1, 2}, writer);
    ASSERT_TRUE(run_until(stuck, "ended"));
    ASSERT_THAT(stuck.events, ElementsAre("failed", "reaped", "ended"));
    EXPECT_THAT(stuck.failures[0].cause,
                AllOf(HasSubstr("rank 2 on sim2"), HasSubstr("a file system may hang")));
    EXPECT_THAT(tree_failures_, IsEmpty());
    ASSERT_TRUE(shut_down(/*ends_leftovers=*/false));
    EXPECT_EQ(cluster_.living_processes(), 0U);
}

}  // namespace
}  // namespace iolaus::simulation
