#include <gtest/gtest.h>

#include "proxy/preload/backoff.hpp"
#include "proxy/wait/yield_settings.hpp"

namespace iolaus::preload {
namespace {

/// A thread that polls on a pretended clock, and naps when it is told to.
class BackoffTest : public testing::Test {
protected:
    static constexpr Nanos empty_poll = 100ns;
    static constexpr Nanos bare_loop = 200ns;

    void poll(Nanos inside = empty_poll, Nanos away = {}) {
        now_ += inside + away;
        if (backoff_.count()) backoff_.observe(now_, away, bare_loop);
        if (!backoff_.idle() || !backoff_.may_nap()) return;
        ++naps_;
        asleep_ += backoff_.nap();
        now_ += backoff_.nap();
        backoff_.resume(now_);
    }

    void poll_for(Nanos length, Nanos inside = empty_poll, Nanos away = {}) {
        for (const Nanos end = now_ + length; now_ < end;) poll(inside, away);
    }

    Backoff backoff_;
    Nanos now_{};
    Nanos asleep_{};
    int naps_ = 0;
};

TEST_F(BackoffTest, ShortWaitRunsAtFullSpeed) {
    poll_for(Backoff::timeout);
    EXPECT_EQ(naps_, 0);
}

TEST_F(BackoffTest, NapsGrowWithTheWaitUpToALimit) {
    poll_for(10ms);
    EXPECT_GT(naps_, 0);
    EXPECT_LE(backoff_.nap(), now_ / Backoff::nap_divisor);
    poll_for(2s);
    EXPECT_EQ(backoff_.nap(), Backoff::longest_nap);
    EXPECT_LT(now_ - asleep_, 3ms);
}

TEST_F(BackoffTest, ProgressStartsAfresh) {
    poll_for(1s);
    backoff_.restart();
    naps_ = 0;
    poll_for(Backoff::timeout);
    EXPECT_EQ(naps_, 0);
}

TEST_F(BackoffTest, UnreportedCopyingEndsTheNaps) {
    poll_for(1s);
    naps_ = 0;
    poll_for(100ms, 3us);
    EXPECT_EQ(naps_, 0);
    EXPECT_FALSE(backoff_.may_nap());
}

TEST_F(BackoffTest, InterruptsDoNotKeepAThreadAwake) {
    while (now_ < 2s) {
        for (int polls = 0; polls < 2000 && !backoff_.may_nap(); ++polls) poll();
        for (int polls = 0; polls < 40; ++polls) poll();
        poll(10us);
    }
    EXPECT_TRUE(backoff_.naps_are_longest());
}

TEST_F(BackoffTest, CheapAndCostlyPollsMayTakeTurns) {
    while (now_ < 1s) {
        poll(40ns);
        poll(4us);
    }
    EXPECT_TRUE(backoff_.naps_are_longest());
}

TEST_F(BackoffTest, BareLoopOfTestsNaps) {
    poll_for(1s, empty_poll, bare_loop / 2);
    EXPECT_TRUE(backoff_.naps_are_longest());
}

TEST_F(BackoffTest, ComputingBetweenTestsIsNeverDelayed) {
    for (const Nanos work : {300ns, 5000ns, 5000000ns}) poll_for(50ms, empty_poll, work);
    EXPECT_EQ(naps_, 0);
}

TEST_F(BackoffTest, ComputingBetweenRoundsOfTestsEndsTheNaps) {
    poll_for(1s, empty_poll, bare_loop / 2);
    for (int round = 0; round < 1000; ++round) {
        if (round == 10) naps_ = 0;
        poll(empty_poll, 5us);
        for (int neighbour = 0; neighbour < 26; ++neighbour) poll(empty_poll, bare_loop / 2);
    }
    EXPECT_EQ(naps_, 0);
}

TEST(YieldSettings, CoverEveryLibrary) {
    const Environment settings = yield_settings({});
    EXPECT_EQ(settings.get("OMPI_MCA_mpi_yield_when_idle"), "1");
    EXPECT_EQ(settings.get("MPIR_CVAR_CH4_PROGRESS_THROTTLE"), "1");
    EXPECT_EQ(settings.get("I_MPI_THREAD_YIELD"), "2");
}

TEST(YieldSettings, LeaveALibraryThatTheUserHasSetUp) {
    const Environment settings =
        yield_settings({{"I_MPI_THREAD_YIELD", "3"}, {"MPICH_CH4_PROGRESS_THROTTLE", "0"}});
    EXPECT_FALSE(settings.has("I_MPI_THREAD_YIELD"));
    EXPECT_FALSE(settings.has("I_MPI_SPIN_COUNT"));
    EXPECT_FALSE(settings.has("MPIR_CVAR_CH4_PROGRESS_THROTTLE"));
    EXPECT_TRUE(settings.has("OMPI_MCA_mpi_yield_when_idle"));
}

TEST(YieldSettings, KeepTheUsersTuning) {
    const Environment settings = yield_settings({{"I_MPI_SPIN_COUNT", "500"}});
    EXPECT_TRUE(settings.has("I_MPI_THREAD_YIELD"));
    EXPECT_FALSE(settings.has("I_MPI_SPIN_COUNT"));
}

TEST(YieldSettings, TellOnFromOff) {
    EXPECT_FALSE(user_asked_to_yield({}));
    EXPECT_FALSE(user_asked_to_yield({{"OMPI_MCA_mpi_yield_when_idle", "False"}}));
    EXPECT_TRUE(user_asked_to_yield({{"OMPI_MCA_mpi_yield_when_idle", "true"}}));
}

TEST(Preload, FollowsTheUsersOnce) {
    Environment environment = {{"LD_PRELOAD", "a.so b.so"}};
    add_preload(environment, "/ours.so");
    add_preload(environment, "/ours.so");
    EXPECT_EQ(environment.get("LD_PRELOAD"), "a.so b.so:/ours.so");
}

}  // namespace
}  // namespace iolaus::preload
