// --hang-timeout: what counts as activity, when a host stands still, when the job has hung, and why.
#include <gmock/gmock.h>

#include "launcher/insight/hang_judge.hpp"
#include "launcher/insight/hang_text.hpp"
#include "proxy/insight/activity_meter.hpp"
#include "proxy/insight/stall_detector.hpp"

namespace iolaus::insight {
namespace {

using namespace std::chrono_literals;
using preload::MpiCall;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A rank of two threads, of which the first calls MPI, and a child process. It is read once a second.
class ActivityTest : public testing::Test {
protected:
    ActivityTest() { meter_.observe(1, reading_); }

    MpiThread& mpi() { return reading_.mpi_threads[0]; }
    ThreadReading& main_thread() { return reading_.family[0].threads[0]; }
    ThreadReading& worker() { return reading_.family[0].threads[1]; }
    ProcessReading& child() { return reading_.family[1]; }

    /// The next second, in which the first thread runs for `run` and is inside MPI in that many of 100 samples.
    Activity second(double run, std::uint64_t samples_in_call) {
        main_thread().times.run += run;
        mpi().samples += 100;
        mpi().samples_in_call += samples_in_call;
        return meter_.observe(1, reading_);
    }
    Activity spin_in(MpiCall call) {
        mpi().call = call;
        return second(1, 100);
    }
    Activity test_loop(std::uint64_t tests, double run, std::uint64_t samples_in_call) {
        mpi().failed_tests += tests;
        mpi().last_failed_test = MpiCall::Iprobe;
        return second(run, samples_in_call);
    }

    ActivityReading reading_{
        .mpi_threads = {{.id = 10}},
        .family = {{.pid = 10, .threads = {{.id = 10, .state = 'S'}, {.id = 11, .state = 'S'}}},
                   {.pid = 20, .threads = {{.id = 20, .state = 'S'}}}}};
    ActivityMeter meter_;
};

TEST_F(ActivityTest, SpinningInMpiIsWaitingAndComputingIsNot) {
    EXPECT_EQ(second(1, 0), Activity::active);
    EXPECT_EQ(second(0.001, 0), Activity::idle);
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::waiting);
    EXPECT_EQ(meter_.awaited_call(), MpiCall::Recv);
}

TEST_F(ActivityTest, ThreadsAndChildrenOfAWaitingRankCount) {
    worker().times.run += 0.1;
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::active);
    child().threads[0].times.run += 0.1;
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::active);
    child().totals.cpu += 1.5;  // in children that it has reaped meanwhile
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::active);
    child().totals.written += 1;
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::active);
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::waiting);
}

TEST_F(ActivityTest, SlowFilesAndSlowReadersCount) {
    reading_.family[0].totals.written += 1;
    EXPECT_EQ(spin_in(MpiCall::File_write_all), Activity::active);
    reading_.family[0].totals.read += 8;
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::waiting);
    reading_.output_paused += 1;
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::active);
    worker().state = 'D';
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::active);
}

TEST_F(ActivityTest, ALoopOfTestsIsWaitingUnlessItComputes) {
    EXPECT_EQ(test_loop(20'000'000, 1, 40), Activity::waiting);
    EXPECT_EQ(meter_.awaited_call(), MpiCall::Iprobe);
    EXPECT_EQ(test_loop(200'000, 1, 90), Activity::waiting);
    EXPECT_EQ(test_loop(1'000'000, 1, 5), Activity::active);
    reading_.is_python = true;
    EXPECT_EQ(test_loop(1'000'000, 1, 5), Activity::waiting);
    EXPECT_EQ(test_loop(100'000, 1, 5), Activity::active);
}

TEST_F(ActivityTest, WakingUpIsNoWork) {
    main_thread().times.timeslices += 5000;
    EXPECT_EQ(test_loop(5000, 0.05, 0), Activity::waiting);
    main_thread().times.timeslices += 50'000;
    EXPECT_EQ(second(0.5, 0), Activity::active);
}

TEST_F(ActivityTest, AThreadThatGetsNoCpuIsActive) {
    worker().state = 'R';
    second(0, 0);
    EXPECT_EQ(second(0, 0), Activity::active);
}

TEST_F(ActivityTest, AStoppedRankDoesNotWaitAndContinuingIsActivity) {
    mpi().call = MpiCall::Recv;
    main_thread().state = 'T';
    EXPECT_EQ(second(0, 100), Activity::active);
    EXPECT_EQ(second(0, 100), Activity::stopped);
    main_thread().state = 'R';
    EXPECT_EQ(spin_in(MpiCall::Recv), Activity::active);
}

TEST_F(ActivityTest, OneLongTransferIsCommunicationAndAKeepAliveIsNot) {
    mpi().network_events += 1;
    EXPECT_FALSE(meter_.has_communicated(reading_.mpi_threads));
    mpi().network_events += 1000;
    EXPECT_TRUE(meter_.has_communicated(reading_.mpi_threads));
    mpi().advances += 1;
    EXPECT_TRUE(meter_.has_communicated(reading_.mpi_threads));
}

HostProgress after_quiet(StallDetector& detector, int seconds, bool any_waiting) {
    for (int second = 0; second < seconds; ++second) detector.observe(1s, false, any_waiting);
    return detector.progress();
}

TEST(StallDetector, NeedsARankThatWaitsForTheWholeTimeout) {
    StallDetector detector(10s);
    EXPECT_EQ(after_quiet(detector, 1, true), HostProgress::active);
    EXPECT_EQ(after_quiet(detector, 20, false), HostProgress::idle);
    EXPECT_EQ(after_quiet(detector, 9, true), HostProgress::idle);
    EXPECT_EQ(after_quiet(detector, 1, true), HostProgress::waiting);
    EXPECT_EQ(after_quiet(detector, 3, false), HostProgress::waiting);
    detector.observe(1s, true, true);
    EXPECT_EQ(after_quiet(detector, 9, true), HostProgress::active);
}

TEST(StallDetector, TimeForWhichItWasSuspendedDoesNotCount) {
    StallDetector detector(10s);
    after_quiet(detector, 9, true);
    detector.observe(1h, false, true);
    EXPECT_EQ(after_quiet(detector, 9, true), HostProgress::active);
}

TEST(HangJudge, NeedsEveryHostOfEveryJobToConfirm) {
    HangJudge judge;
    judge.add_job(0, {0});
    judge.add_job(1, {1});
    judge.progress_changed(0, 0, HostProgress::waiting);
    EXPECT_FALSE(judge.next_request());
    judge.progress_changed(1, 1, HostProgress::idle);
    const std::uint32_t first = judge.next_request().value().request;
    EXPECT_FALSE(judge.next_request());
    EXPECT_FALSE(judge.answered(1, 1, {.request = first, .progress = HostProgress::active}));

    judge.progress_changed(1, 1, HostProgress::idle);
    const std::uint32_t second = judge.next_request().value().request;
    EXPECT_FALSE(judge.answered(0, 0, {.request = first, .progress = HostProgress::waiting, .ranks = {{}}}));
    EXPECT_FALSE(judge.answered(1, 1, {.request = second, .progress = HostProgress::idle, .ranks = {{}}}));
    const auto ranks =
        judge.answered(0, 0, {.request = second, .progress = HostProgress::waiting, .ranks = {{}}});
    EXPECT_EQ(ranks.value().size(), 2U);
}

TEST(HangJudge, IdleRanksAloneAreNoHangAndALostHostIsNotAwaited) {
    HangJudge judge;
    judge.add_job(0, {0, 1});
    judge.progress_changed(0, 0, HostProgress::idle);
    judge.host_lost(1);
    EXPECT_FALSE(judge.next_request());
    judge.progress_changed(0, 0, HostProgress::waiting);
    const std::uint32_t request = judge.next_request().value().request;
    EXPECT_TRUE(judge.answered(0, 0, {.request = request, .progress = HostProgress::waiting}));
}

TEST(HangJudge, GivesInitTimeUnlessARankIsMissing) {
    const auto has_hung = [](std::vector<RankPosition> ranks) {
        HangJudge judge;
        judge.add_job(0, {0});
        judge.progress_changed(0, 0, HostProgress::waiting);
        const std::uint32_t request = judge.next_request().value().request;
        return judge.answered(0, 0, {request, HostProgress::waiting, std::move(ranks)}).has_value();
    };
    const RankPosition starting{.position = Position::in_init, .seconds_in_init = 2};
    EXPECT_FALSE(has_hung({starting, starting}));
    EXPECT_TRUE(has_hung({starting, {.position = Position::before_init}}));
    EXPECT_TRUE(has_hung({{.position = Position::in_init, .seconds_in_init = 60}}));
}

HangExplanation explanation_of(std::vector<RankPosition> ranks, std::string_view command = "./app") {
    for (RankId rank = 0; rank < ranks.size(); ++rank) ranks[rank].rank = rank;
    return explain_hang(ranks, {{.name = "node1"}}, command).at(0);
}

const RankPosition in_barrier{.position = Position::in_collective, .call = "MPI_Barrier", .collectives = 7};
const RankPosition in_receive{.position = Position::in_other_call, .call = "MPI_Recv"};

TEST(HangText, NamesTheMissingRankFirst) {
    const HangExplanation hang = explanation_of({in_barrier, in_barrier, {.position = Position::outside_mpi}});
    EXPECT_THAT(hang.positions,
                ElementsAre("rank 2 on node1: idle, outside MPI", "ranks 0-1 on node1: in MPI_Barrier"));
    EXPECT_THAT(hang.cause, HasSubstr("rank 2 is missing"));
    EXPECT_EQ(hang.suspects, RangeSet{2});
}

TEST(HangText, TellsMistakesWithCollectivesApart) {
    RankPosition odd = in_barrier;
    EXPECT_THAT(explanation_of({in_barrier, odd}).cause, HasSubstr("every rank is in MPI_Barrier"));
    odd.collectives = 8;
    EXPECT_THAT(explanation_of({in_barrier, odd, in_barrier}).cause,
                HasSubstr("rank 1 has begun 8 collectives where others have begun 7"));
    odd.call = "MPI_Bcast";
    EXPECT_THAT(explanation_of({in_barrier, odd, in_barrier}).cause,
                HasSubstr("different collectives: rank 1 is in MPI_Bcast"));
    EXPECT_THAT(explanation_of({in_barrier, in_receive}).cause,
                HasSubstr("rank 1 has not reached MPI_Barrier"));
    EXPECT_THAT(explanation_of({in_receive, in_receive}).cause, HasSubstr("deadlock"));
}

TEST(HangText, DoesNotBlameAParentForItsChild) {
    const auto worlds = explain_hang({in_receive, {.job = 1}}, {{.name = "node1"}}, "./app");
    EXPECT_THAT(worlds.at(0).cause, HasSubstr("another job"));
    EXPECT_THAT(worlds.at(1).cause, HasSubstr("rank 0 of spawned job 1 is missing"));
}

TEST(HangText, AdvisesMpi4pyOnlyWhereItWouldHelp) {
    RankPosition finalizing{.position = Position::in_finalize, .call = "MPI_Finalize"};
    EXPECT_THAT(explanation_of({in_barrier, finalizing}).cause,
                testing::AllOf(HasSubstr("rank 1 has reached MPI_Finalize"), Not(HasSubstr("mpi4py"))));
    finalizing.is_python = true;
    EXPECT_THAT(explanation_of({in_barrier, finalizing}).cause, HasSubstr("python -m mpi4py"));
    EXPECT_THAT(explanation_of({in_barrier, finalizing}, "python -m mpi4py a.py").cause,
                Not(HasSubstr("mpi4py")));
}

}  // namespace
}  // namespace iolaus::insight
