#include <gtest/gtest.h>

#include <csignal>

#include "launcher/launch_verdict.hpp"
#include "launcher/signal_policy.hpp"

namespace iolaus {
namespace {

using namespace std::chrono_literals;
using How = report::RankEnded::How;

/// One job of 64 ranks, and the verdict of the launch that owns it.
struct Verdict : testing::Test {
    Verdict() {
        plan.layout.append(0, 64);
        plan.layout.set_size(64);
        plan.apps = {{.arguments = {"./worker"}, .ranks = 64}};
    }

    JobOutcome::Reaction react(const JobOutcome::Reaction& reaction) {
        if (reaction.failure) said += launch.add(*reaction.failure);
        if (is_stopped()) outcome.stopped();
        return reaction;
    }
    JobOutcome::Reaction end(RankId rank, How how, int value, std::uint32_t programs = 1) {
        return react(outcome.rank_ended({rank, how, value, programs, 1}, "node3", 64));
    }
    bool is_stopped() const { return launch.ending() == Ending::stopped; }

    JobPlan plan;
    JobOutcome outcome{plan};
    LaunchVerdict launch;
    std::string said;
};

TEST_F(Verdict, TheFirstDeathDecidesAndItsVictimsDoNotCount) {
    end(17, How::signalled, SIGSEGV);
    EXPECT_TRUE(is_stopped());
    end(3, How::signalled, SIGKILL);
    EXPECT_EQ(launch.add(Failure::of(Error("lost node4"))), "");
    EXPECT_EQ(said, "rank 17 on node3 was killed by SIGSEGV; stopping the other 63 ranks");
    EXPECT_EQ(launch.status(), 139);
}

TEST_F(Verdict, APlainFailureStopsNobodyAndIsStatedAtTheEnd) {
    end(1, How::exited, 3);
    end(2, How::exited, 4);
    EXPECT_FALSE(is_stopped());
    EXPECT_EQ(launch.status(), 3);
    EXPECT_EQ(launch.closing_message(), "rank 1 on node3 exited with status 3\n");
}

TEST_F(Verdict, KillOnBadExitMakesAPlainFailureFatal) {
    plan.settings.kill_on_bad_exit = true;
    end(0, How::exited, 0);
    EXPECT_FALSE(is_stopped());
    end(1, How::exited, 3);
    EXPECT_EQ(said, "rank 1 on node3 exited with status 3; stopping the other 63 ranks");
}

TEST_F(Verdict, AbortCodesBecomeStatuses) {
    for (const auto& [code, status] : {std::pair{42, 42}, {0, 0}, {256, 1}, {-1, 255}}) {
        JobOutcome fresh(plan);
        EXPECT_TRUE(fresh.rank_ended({0, How::aborted, code, 1, 1}, "node3", 64).asks_for_deaths);
        const Failure failure = fresh.decide().failure.value();
        EXPECT_EQ(failure.kind, Failure::Kind::fatal);
        EXPECT_EQ(failure.status, status);
    }
}

TEST_F(Verdict, ACrashIsBlamedEvenIfItsPeersAbortFirst) {
    end(2, How::aborted, 14);
    end(5, How::aborted, 14);
    EXPECT_FALSE(is_stopped());
    end(17, How::signalled, SIGSEGV);
    react(outcome.decide());
    EXPECT_EQ(said, "rank 17 on node3 was killed by SIGSEGV; stopping the other 63 ranks");
    EXPECT_EQ(launch.status(), 139);
}

TEST_F(Verdict, TheFirstOfSeveralAbortsIsBlamed) {
    end(2, How::aborted, 7);
    end(5, How::aborted, 14);
    react(outcome.decide());
    EXPECT_EQ(launch.status(), 7);
}

TEST_F(Verdict, LostOutputFailsAnAbortWithCodeZero) {
    end(0, How::aborted, 0);
    react(outcome.decide());
    launch.record_output_loss(125, "lost");
    EXPECT_EQ(launch.status(), 125);
}

TEST_F(Verdict, ARankThatOthersLaterWaitForEndsTheJob) {
    EXPECT_FALSE(end(1, How::exited, 0, 0).starts_timer);
    EXPECT_TRUE(outcome.progress(2, {1}).starts_timer);
    react(outcome.decide());
    EXPECT_EQ(
        said,
        "rank 1 on node3 exited with status 0, but the other ranks wait for it in MPI_Init; stopping them");
    EXPECT_EQ(launch.status(), 1);
}

TEST_F(Verdict, ARankThatOthersAlreadyWaitForEndsTheJob) {
    EXPECT_FALSE(outcome.progress(2, {2}).starts_timer);
    EXPECT_TRUE(end(1, How::exited, 7, 1).starts_timer);
    react(outcome.decide());
    EXPECT_EQ(
        said,
        "rank 1 on node3 exited with status 7, but the other ranks wait for it in MPI_Init; stopping them");
    EXPECT_EQ(launch.status(), 7);
}

TEST_F(Verdict, ARankThatFinalizesMeanwhileWasNotWaiting) {
    end(1, How::exited, 0, 0);
    outcome.progress(2, {1});
    outcome.progress(2, {0});
    EXPECT_FALSE(outcome.decide().failure);
    EXPECT_EQ(launch.status(), 0);
}

TEST_F(Verdict, ASpawnedRankThatNeverInitialisesEndsTheJob) {
    plan.is_awaited_by_parent = true;
    end(0, How::exited, 0, 0);
    EXPECT_NE(said.find("./worker never called MPI_Init"), said.npos) << said;
    EXPECT_EQ(launch.status(), 1);
}

TEST_F(Verdict, ADeathBySigtermWaitsForARequestToStop) {
    end(1, How::signalled, SIGTERM);
    EXPECT_TRUE(!is_stopped() && outcome.is_undecided());
    EXPECT_EQ(JobOutcome(outcome).decide().failure.value().kind, Failure::Kind::fatal);

    react(outcome.stop_requested());
    react(outcome.decide());
    end(2, How::aborted, 1);
    EXPECT_FALSE(is_stopped());
    EXPECT_EQ(launch.status(), 143);
}

TEST_F(Verdict, ARequestToStopDoesNotLeaveRanksWaitingInMpiInit) {
    react(outcome.stop_requested());
    end(1, How::signalled, SIGTERM, 0);
    EXPECT_TRUE(outcome.progress(0, {.program = 1}).starts_timer);
    react(outcome.decide());
    EXPECT_TRUE(is_stopped());
    EXPECT_NE(said.find("wait for it in MPI_Init"), said.npos) << said;
    EXPECT_EQ(launch.status(), 143);
}

TEST_F(Verdict, WithoutAutoCleanupOnlyAnAbortStops) {
    plan.settings.auto_cleanup = false;
    EXPECT_EQ(end(1, How::unfinalized, 0).failure.value().kind, Failure::Kind::survived);
    EXPECT_FALSE(is_stopped());
    end(2, How::aborted, 9);
    EXPECT_TRUE(is_stopped());
    EXPECT_EQ(launch.status(), 1);
}

TEST(SignalPolicy, CopiesArePassedOnAsOneAndASecondInterruptKills) {
    using Action = SignalPolicy::Action;
    SignalPolicy policy;
    const Clock::time_point start;
    EXPECT_EQ(policy.judge(SIGINT, 4, start), Action::pass_on);
    EXPECT_EQ(policy.judge(SIGINT, the_launcher, start + 300ms), Action::none);
    EXPECT_EQ(policy.judge(SIGTERM, the_launcher, start + 300ms), Action::pass_on);
    EXPECT_EQ(policy.judge(SIGTERM, the_launcher, start + 301ms), Action::none);
    EXPECT_EQ(policy.judge(SIGTERM, the_launcher, start + 900ms), Action::pass_on);
    EXPECT_EQ(policy.judge(SIGINT, the_launcher, start + 900ms), Action::kill);
}

}  // namespace
}  // namespace iolaus
