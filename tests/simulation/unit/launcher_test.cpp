// The whole of mpiexec: signals, the time limit, and a root proxy that is stuck.
#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/simulation/cluster.hpp"

namespace iolaus::simulation {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Launch : public testing::Test {
protected:
    /// Returns once the ranks have run for a second.
    void start(const std::string& options, const RankProgram& program) {
        ranks_ = &cluster_.install("app", program);
        mpiexec_ = &cluster_.start_mpiexec("-hosts localhost,sim[1-3] -ppn 2 --fanout 2 " + options + " app");
        ASSERT_TRUE(cluster_.run_until([this] { return ranks_->past_fence == 8; }));
        cluster_.run_for(1s);
    }

    /// As a scheduler does.
    void signal_every_process(int number) {
        for (Process& process : kernel().processes()) {
            if (&process != &cluster_.stdout_reader()) process.signal(number);
        }
    }

    void expect_each_rank_counted(std::uint32_t signals) const {
        for (const Rank* rank : ranks_->ranks) EXPECT_EQ(rank->signals_counted(), signals);
    }

    void expect_exit(int status) {
        cluster_.run_to_end();
        EXPECT_EQ(mpiexec_->wait_status, W_EXITCODE(status, 0));
        EXPECT_EQ(cluster_.living_processes(), 0U);
    }

    Cluster cluster_;
    RankRecords* ranks_ = nullptr;
    Process* mpiexec_ = nullptr;
};

class Signals : public Launch, public testing::WithParamInterface<int> {
protected:
    void start_counting() { start("", {.computes = 30s, .counted_signals = signal_set(GetParam())}); }
};

INSTANTIATE_TEST_SUITE_P(Passed, Signals, testing::Values(SIGTERM, SIGUSR1));

TEST_P(Signals, ToMpiexecAloneReachEachRankOnce) {
    start_counting();
    mpiexec_->signal(GetParam());
    expect_exit(0);
    expect_each_rank_counted(1);
}

TEST_P(Signals, ToEveryProcessAreNotSentAgain) {
    start_counting();
    signal_every_process(GetParam());
    cluster_.run_for(3s);
    expect_each_rank_counted(1);
    mpiexec_->signal(GetParam());
    expect_exit(0);
    expect_each_rank_counted(2);
}

TEST_P(Signals, ToEveryProxyReachEachRankOnce) {
    start_counting();
    for (Process& process : kernel().processes()) {
        if (process.image) process.signal(GetParam());
    }
    expect_exit(0);
    expect_each_rank_counted(1);
}

/// A second copy is better than none.
TEST_P(Signals, AreAlwaysPassedOnWithoutASentinel) {
    kernel().programs.erase("signal-sentinel");
    start_counting();
    mpiexec_->signal(GetParam());
    cluster_.run_for(3s);
    expect_each_rank_counted(1);
    signal_every_process(GetParam());
    expect_exit(0);
    expect_each_rank_counted(3);
}

TEST_F(Launch, ASecondCtrlCKillsTheRanks) {
    start("", {.computes = 600s, .counted_signals = signal_set(SIGINT)});
    mpiexec_->signal(SIGINT);
    cluster_.run_for(1s);
    EXPECT_EQ(ranks_->ended, 0U);
    mpiexec_->signal(SIGINT);
    expect_exit(130);
    EXPECT_LT(mpiexec_->ended_at, 4s);
}

TEST_F(Launch, CtrlZStopsTheRanksForAnyLengthOfTime) {
    start("", {.lines = 5, .between_lines = 1s});
    mpiexec_->signal(SIGTSTP);
    cluster_.run_for(600s);
    for (const Rank* rank : ranks_->ranks) EXPECT_EQ(rank->process().state, Process::State::stopped);
    mpiexec_->signal(SIGCONT);
    expect_exit(0);
    EXPECT_EQ(ranks_->all_lines_delivered(), 40U);
}

TEST_F(Launch, TheTimeLimitEndsAStuckRootProxy) {
    start("--timeout 10", {.computes = 600s});
    cluster_.find(0, "iolaus-proxy")->is_stuck = true;
    expect_exit(124);
    EXPECT_THAT(cluster_.messages(), ElementsAre(HasSubstr("time limit"), HasSubstr("stopped answering")));
    EXPECT_LT(mpiexec_->ended_at, 20s);
}

TEST_F(Launch, SigtermEndsAStuckRootProxy) {
    start("", {.computes = 600s});
    cluster_.find(0, "iolaus-proxy")->is_stuck = true;
    mpiexec_->signal(SIGTERM);
    expect_exit(125);
    EXPECT_THAT(cluster_.messages(), Contains(HasSubstr("stopped answering")));
    EXPECT_LT(mpiexec_->ended_at, 10s);
}

TEST_F(Launch, TheRealKernelRefusesWhatTheSimulationDoesNotDefine) {
    EXPECT_EQ(syscall(SYS_kill, syscall(SYS_getpid), 0), -1);
    EXPECT_EQ(errno, ENOSYS);
    EXPECT_EQ(syscall(SYS_close, -1), -1);
    EXPECT_EQ(errno, ENOSYS);
}

}  // namespace
}  // namespace iolaus::simulation
