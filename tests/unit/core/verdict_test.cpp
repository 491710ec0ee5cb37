#include <gtest/gtest.h>

#include <csignal>

#include "launcher/job_outcome.hpp"
#include "launcher/signal_policy.hpp"

namespace iolaus {
namespace {

using namespace std::chrono_literals;
using How = report::RankEnded::How;

struct Verdict : testing::Test {
    JobOutcome outcome{{}};

    JobOutcome::Reaction end(RankId rank, How how, int value, std::uint32_t programs = 1) {
        return outcome.rank_ended({0, rank, how, value, programs, 1}, "node3", 64);
    }
};

TEST_F(Verdict, TheFirstDeathDecidesAndItsVictimsDoNotCount) {
    const auto reaction = end(17, How::signalled, SIGSEGV);
    EXPECT_EQ(reaction.message, "rank 17 on node3 was killed by SIGSEGV; stopping the other 63 ranks");
    EXPECT_TRUE(reaction.stop);
    EXPECT_EQ(end(3, How::signalled, SIGKILL).message, "");
    EXPECT_EQ(outcome.failed(125, "lost node4").message, "");
    EXPECT_EQ(outcome.status(), 139);
}

TEST_F(Verdict, APlainFailureStopsNobodyAndIsStatedAtTheEnd) {
    EXPECT_FALSE(end(1, How::exited, 3).stop);
    EXPECT_FALSE(end(2, How::exited, 4).stop);
    EXPECT_EQ(outcome.status(), 3);
    EXPECT_EQ(outcome.closing_message(), "rank 1 on node3 exited with status 3\n");
}

TEST_F(Verdict, AbortCodesBecomeStatuses) {
    for (const auto& [code, status] : {std::pair{42, 42}, {0, 0}, {256, 1}, {-1, 255}}) {
        outcome = JobOutcome({});
        EXPECT_TRUE(end(0, How::aborted, code).stop);
        EXPECT_EQ(outcome.status(), status);
    }
}

TEST_F(Verdict, LostOutputSpoilsAnAbortWithCodeZero) {
    end(0, How::aborted, 0);
    outcome.record_output_loss(125, "lost");
    EXPECT_EQ(outcome.status(), 125);
}

TEST_F(Verdict, ARankThatOthersWaitForEndsTheJobWhicheverIsHeardFirst) {
    EXPECT_FALSE(end(1, How::exited, 0, 0).reconsider);
    EXPECT_TRUE(outcome.progress(2, {0, 1}).reconsider);
    EXPECT_EQ(
        outcome.reconsider().message,
        "rank 1 on node3 exited with status 0, but the other ranks wait for it in MPI_Init; stopping them");
    EXPECT_EQ(outcome.status(), 1);

    outcome = JobOutcome({});
    EXPECT_FALSE(outcome.progress(2, {0, 2}).reconsider);
    EXPECT_TRUE(end(1, How::exited, 7, 1).reconsider);
    EXPECT_TRUE(outcome.reconsider().stop);
    EXPECT_EQ(outcome.status(), 7);
}

TEST_F(Verdict, ARankThatFinalizesMeanwhileWasNotWaiting) {
    end(1, How::exited, 0, 0);
    outcome.progress(2, {0, 1});
    outcome.progress(2, {0, 0});
    EXPECT_FALSE(outcome.reconsider().stop);
    EXPECT_EQ(outcome.status(), 0);
}

TEST_F(Verdict, ADeathBySigtermWaitsForNewsOfARequestToStop) {
    EXPECT_FALSE(end(1, How::signalled, SIGTERM).stop);
    JobOutcome unasked = outcome;
    EXPECT_TRUE(unasked.reconsider().stop);

    outcome.stop_requested();
    EXPECT_FALSE(outcome.reconsider().stop);
    EXPECT_FALSE(end(2, How::aborted, 1).stop);
    EXPECT_EQ(outcome.status(), 143);
}

TEST_F(Verdict, WithoutAutoCleanupOnlyAnAbortStops) {
    outcome = JobOutcome({.auto_cleanup = false});
    const auto reaction = end(1, How::unfinalized, 0);
    EXPECT_TRUE(reaction.notify_survivors && !reaction.stop);
    EXPECT_TRUE(end(2, How::aborted, 9).stop);
    EXPECT_EQ(outcome.status(), 1);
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
