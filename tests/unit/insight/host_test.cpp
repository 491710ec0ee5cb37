// The proxy's side: figures from readings, cgroup files, and the shape of stacks.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/insight/cgroup_events.hpp"
#include "proxy/insight/frames.hpp"
#include "proxy/insight/rank_meter.hpp"

namespace iolaus::insight {
namespace {

using testing::ElementsAre;

constexpr pid_t leader = 100;

ProcessReading process_at(pid_t pid, double run, double wait, char state = 'R', RangeSet cpus = {0}) {
    return {
        .pid = pid,
        .rss = 1000,
        .totals = {.cpu = run},
        .threads = {{.id = pid, .state = state, .times = {.run = run, .wait = wait}, .cpus = std::move(cpus)}}};
}

RankUsage figures_of(const RankMeter& meter, double wall,
                     KernelCounters kept = {.scheduling = true, .io = true}) {
    RankUsage usage{.wall = wall};
    meter.fill(usage, kept);
    return usage;
}

TEST(RankMeter, AddsUpAFamilyAndKeepsWhatEndedProcessesWaited) {
    RankMeter meter(leader);
    meter.observe(2, {process_at(leader, 0, 0, 'S'), process_at(101, 1, 1), process_at(102, 1, 1)});
    ProcessReading parent = process_at(leader, 0, 0, 'S');
    parent.totals.cpu = 2;
    meter.observe(3, {parent});
    const RankUsage usage = figures_of(meter, 3);
    EXPECT_EQ(usage.cpu, 2);
    EXPECT_EQ(usage.cpu_wait, 2);
    EXPECT_EQ(usage.max_threads, 3);
    EXPECT_EQ(usage.max_rss, 3000);
    EXPECT_EQ(usage.rss, 1000);
}

TEST(RankMeter, CountsOnceAProcessThatOneSampleMissed) {
    RankMeter meter(leader);
    meter.observe(1, {process_at(101, 1, 1)});
    meter.observe(2, {});
    meter.observe(3, {process_at(101, 1.5, 1.5)});
    EXPECT_EQ(figures_of(meter, 3).cpu_wait, 1.5);
}

TEST(RankMeter, EstimatesTheWaitOfChildrenThatNoSampleSaw) {
    RankMeter meter(leader);
    for (int sample = 1; sample <= 100; ++sample) {
        meter.observe(sample / 10.0,
                      {process_at(leader, 0, 0, 'S'), process_at(leader + sample, 0.005, 0.005)});
    }
    meter.add_reaped({.cpu = 5});
    EXPECT_NEAR(*figures_of(meter, 10).cpu_wait, 5, 0.25);
}

TEST(RankMeter, DoesNotMultiplyAGlimpse) {
    RankMeter meter(leader);
    meter.observe(0.01, {process_at(leader, 0, 0, 'S'), process_at(101, 0.0001, 0.001)});
    meter.add_reaped({.cpu = 5});
    EXPECT_LT(*figures_of(meter, 5).cpu_wait, 0.3);
}

TEST(RankMeter, LeavesUnknownWhatTheKernelDoesNotCount) {
    RankMeter meter(leader);
    meter.observe_zombie(process_at(leader, 1, 0, 'Z'));
    const RankUsage usage = figures_of(meter, 1, {});
    EXPECT_EQ(usage.cpu, 1);
    for (const Metric& metric :
         {usage.cpu_wait, usage.read, usage.written, usage.disk_wait, usage.max_threads}) {
        EXPECT_FALSE(metric);
    }
    EXPECT_EQ(figures_of(meter, 1, {.disk_delay = true}).disk_wait, 0);
}

TEST(RankMeter, IsBlockedOnlyWhileNothingRunsAndSeveralSamplesAgree) {
    RankMeter meter(leader);
    meter.observe(1, {process_at(leader, 0, 0, 'D'), process_at(101, 0, 0, 'R')});
    EXPECT_EQ(figures_of(meter, 1).blocked, 0);
    meter.observe(2, {process_at(leader, 0, 0, 'D')});
    EXPECT_FALSE(figures_of(meter, 2).blocked);
    meter.observe(3, {process_at(leader, 0, 0, 'D')});
    meter.observe(4, {process_at(leader, 0, 0, 'D')});
    EXPECT_EQ(figures_of(meter, 4).blocked, 3);
}

TEST(RankMeter, NamesTheCpusWhereTheWorkWasDone) {
    RankMeter meter(leader);
    meter.observe(1, {process_at(leader, 0.01, 0, 'S', {0, 1, 2, 3}), process_at(101, 1, 0, 'R', {2}),
                      process_at(102, 0.8, 0, 'R', {3})});
    EXPECT_EQ(figures_of(meter, 1).cpus.text(), "2-3");
}

class CgroupTree : public testing::Test {
protected:
    const std::string& root() { return scratch_.path(); }
    Cgroups cgroups() { return Cgroups(root()); }
    void put(const std::string& path, const std::string& text) {
        make_directories(root() + path.substr(0, path.rfind('/')));
        std::ofstream(root() + path) << text;
    }
    void join_v2() {
        put("/proc/self/cgroup", "0::/job/step\n");
        put("/sys/fs/cgroup/job/step/cgroup.procs", "");
    }
    void join_v1() {
        put("/proc/self/cgroup", "4:memory:/job\n2:cpu,cpuacct:/job\n0::/\n");
        put("/sys/fs/cgroup/memory/job/cgroup.procs", "");
        put("/sys/fs/cgroup/cpu/job/cgroup.procs", "");
    }

private:
    ScratchDirectory scratch_{random_token(8)};
};

TEST_F(CgroupTree, EachNewKillExplainsOneDeathBySigkill) {
    join_v2();
    put("/sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 5\noom_group_kill 0\n");
    put("/sys/fs/cgroup/job/memory.max", "1048576\n");
    put("/sys/fs/cgroup/job/step/memory.max", "max\n");
    MemoryKills kills(cgroups());
    EXPECT_FALSE(kills.claim(SIGKILL));
    put("/sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 7\noom_group_kill 0\n");
    EXPECT_FALSE(kills.claim(SIGSEGV));
    EXPECT_FALSE(kills.claim(W_EXITCODE(SIGKILL, 0)));
    EXPECT_TRUE(kills.claim(SIGKILL));
    EXPECT_EQ(kills.unclaimed(), 1);
    EXPECT_TRUE(kills.claim(W_EXITCODE(137, 0)));
    EXPECT_FALSE(kills.claim(SIGKILL));
    EXPECT_EQ(kills.limit(), 1048576);
}

TEST_F(CgroupTree, ReadsKillsInV1) {
    join_v1();
    put("/sys/fs/cgroup/memory/job/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n");
    put("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712\n");
    MemoryKills kills(cgroups());
    put("/sys/fs/cgroup/memory/job/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
    EXPECT_TRUE(kills.claim(SIGKILL));
    EXPECT_FALSE(kills.limit());
}

TEST_F(CgroupTree, WithoutACgroupTheHostsCountExplainsOnlyRanks) {
    put("/proc/vmstat", "pgfault 1\noom_kill 3\n");
    MemoryKills kills(cgroups());
    put("/proc/vmstat", "pgfault 1\noom_kill 5\n");
    EXPECT_TRUE(kills.claim(SIGKILL));
    EXPECT_EQ(kills.unclaimed(), 0);
}

TEST_F(CgroupTree, ThrottlingCountsFromTheStartInAnAncestorToo) {
    join_v2();
    put("/sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    EXPECT_FALSE(CpuThrottle(cgroups()).so_far());
    put("/sys/fs/cgroup/job/cpu.max", "50000 100000\n");
    put("/sys/fs/cgroup/job/cpu.stat", "nr_periods 100\nnr_throttled 90\nthrottled_usec 7000000\n");
    const CpuThrottle throttle(cgroups());
    put("/sys/fs/cgroup/job/cpu.stat", "nr_periods 120\nnr_throttled 100\nthrottled_usec 8000000\n");
    EXPECT_EQ(throttle.so_far()->fields(), std::tuple(0.5, 20U, 10U, 1.0));
}

TEST_F(CgroupTree, ReadsThrottlingInV1) {
    join_v1();
    put("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n");
    put("/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    const CpuThrottle throttle(cgroups());
    put("/sys/fs/cgroup/cpu/job/cpu.stat", "nr_periods 8\nnr_throttled 4\nthrottled_time 500000000\n");
    EXPECT_EQ(throttle.so_far()->fields(), std::tuple(2.0, 8U, 4U, 0.5));
}

TEST(Frames, RunFromTheOutermostMpiCallToMain) {
    EXPECT_THAT(describe_frames({{"libucp.so.0", 1, "ucp_worker_progress"},
                                 {"libmpi.so.12", 2, "PMPI_Recv"},
                                 {"libmpi.so.12", 3, "PMPI_Barrier"},
                                 {"app", 4, "mpi_worker", "app.c:7"},
                                 {"app", 0x50},
                                 {"app", 6, "main"},
                                 {"app", 7, "_start"}}),
                ElementsAre("MPI_Barrier", "mpi_worker (app.c:7)", "?? (app+0x50)", "main (app)"));
}

TEST(Frames, MpiCallsAreKnownByNameOrByLibrary) {
    EXPECT_TRUE(is_mpi_call({"static_app", 0, "MPI_Wait"}));
    EXPECT_TRUE(is_mpi_call({"libmpi_mpifh.so.40", 0, "ompi_barrier_f"}));
    EXPECT_TRUE(is_mpi_call({"libmpich.so.12", 0, ""}));
    EXPECT_FALSE(is_mpi_call({"app", 0, "mpi_setup_"}));
    EXPECT_FALSE(is_mpi_call({"libmpir.so.23", 0, "mpz_mul"}));
}

TEST(Frames, ThoseOfOurOwnWaitLibraryAreHidden) {
    const Frame ours = {"libiolaus-wait.so", 1, "watch"};
    const Frame nap = {"libc.so.6", 2, "nanosleep"};
    const Frame main = {"app", 3, "main"};
    EXPECT_THAT(describe_frames({nap, ours, {"libmpi.so.12", 4, "PMPI_Recv"}, ours, main}),
                ElementsAre("MPI_Recv", "main (app)"));
    EXPECT_THAT(describe_frames({nap, ours, main}),
                ElementsAre("(resting between polls, under --wait)", "main (app)"));
}

TEST(Frames, RanksBusyInOneFunctionLookAlike) {
    EXPECT_EQ(describe_frames({{"app", 1, "solve", "app.c:3"}}),
              describe_frames({{"app", 9, "solve", "app.c:4"}}));
    EXPECT_EQ(describe_frames({{"stripped", 1}}), describe_frames({{"stripped", 9}}));
}

}  // namespace
}  // namespace iolaus::insight
