#include "proxy/placement/oversubscription.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "base/files.hpp"
#include "launcher/placement/listings.hpp"
#include "proxy/placement/cgroup.hpp"
#include "proxy/placement/claims.hpp"
#include "proxy/placement/host_map.hpp"
#include "tests/unit/placement/hosts.hpp"

namespace iolaus::placement {
namespace {

Threads by_variable(std::uint32_t count) {
    return {count, Threads::Origin::variable};
}

std::vector<Load> bound_to(std::initializer_list<const char*> lists, Threads threads = {}) {
    std::vector<Load> ranks;
    for (const char* list : lists) ranks.push_back({cpus(list), threads});
    return ranks;
}

std::string verdict(const CpuRequest& cpu_request, const CpuCapacity& capacity) {
    const std::optional<Oversubscription> oversubscription = find_oversubscription(cpu_request, capacity);
    if (!oversubscription) return "fits";
    const Shortage shortage = describe(*oversubscription, {.ranks_option = "-ppn"});
    return shortage.arithmetic + " / " + shortage.remedy;
}

TEST(Oversubscription, DemandIsRanksTimesThreads) {
    EXPECT_EQ(verdict({std::vector(8, Load{{}, by_variable(4)})}, {cpus("0-31")}), "fits");
    EXPECT_EQ(verdict({std::vector(16, Load{{}, by_variable(4)})}, {cpus("0-31")}),
              "16 ranks x 4 threads (OMP_NUM_THREADS) on 32 CPUs / use -ppn 8 or OMP_NUM_THREADS=2");
    EXPECT_EQ(verdict({.ranks = std::vector<Load>(1), .earlier = std::vector<Load>(2)}, {cpus("0-1")}),
              "1 rank + 2 ranks already running on 2 CPUs / use -ppn 2");
}

TEST(Oversubscription, AQuotaLimitsToo) {
    EXPECT_EQ(verdict({std::vector<Load>(2)}, {cpus("0-7"), 1.5}),
              "2 ranks on 1.5 CPUs (cgroup quota) / use -ppn 1");
    EXPECT_EQ(verdict({std::vector<Load>(1)}, {cpus("0-7"), 0.5}), "fits");
}

TEST(Oversubscription, BindingsMustHoldTheirThreads) {
    const CpuCapacity capacity{cpus("0-7")};
    EXPECT_EQ(verdict({bound_to({"0-2", "0-1", "0", "4-7", "4-7"})}, capacity), "fits");
    EXPECT_EQ(verdict({bound_to({"0-1", "1", "0", "5"})}, capacity),
              "3 ranks on 2 CPUs (bound to CPUs 0-1) / use -bind-to auto");
    EXPECT_EQ(verdict({bound_to({"0-1"}, by_variable(4))}, capacity),
              "1 rank x 4 threads (OMP_NUM_THREADS) on 2 CPUs (bound to CPUs 0-1) / use -bind-to auto or "
              "OMP_NUM_THREADS=2");
}

TEST(Oversubscription, OnlyOverlapsThatNobodyMeantAreFlagged) {
    const auto flagged = [](std::initializer_list<const char*> lists, Sharing sharing) {
        return find_oversubscription({.ranks = bound_to(lists), .sharing = sharing}, {cpus("0-7")}).has_value();
    };
    EXPECT_TRUE(flagged({"0-1", "0-1"}, Sharing::none));
    EXPECT_FALSE(flagged({"0-1", "0-1"}, Sharing::equal_sets));
    EXPECT_TRUE(flagged({"0-1", "1-2"}, Sharing::equal_sets));
    EXPECT_FALSE(flagged({"0-1", "1-2"}, Sharing::any));
}

TEST(OpenMpThreads, ListsMultiplyWithinTheLimits) {
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", " 4, 2"}}), 8);
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", "4,2"}, {"OMP_MAX_ACTIVE_LEVELS", "1"}}), 4);
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", "4,2"}, {"OMP_THREAD_LIMIT", "6"}}), 6);
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", "65536,65536,65536,65536"}}), UINT32_MAX);
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", "99999999999999"}}), UINT32_MAX);
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", "+4"}}), 4);
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", "4,2"}, {"OMP_NESTED", "False"}}), 4);
    EXPECT_EQ(openmp_threads({{"OMP_NUM_THREADS", "4"}, {"OMP_MAX_ACTIVE_LEVELS", "0"}}), 1);
    for (const char* junk : {"", "0", "-2", "four", "4,"})
        EXPECT_FALSE(openmp_threads({{"OMP_NUM_THREADS", junk}})) << junk;
}

class CgroupTree : public testing::Test {
protected:
    void put(const std::string& path, const std::string& text) {
        make_directories(root + path.substr(0, path.rfind('/')));
        std::ofstream(root + path) << text << '\n';
    }

    ScratchDirectory scratch{random_token(8)};
    std::string root = scratch.path();
};

TEST_F(CgroupTree, TheTightestAncestorDecidesInV2) {
    put("/proc/self/cgroup", "0::/job/step:1");
    put("/sys/fs/cgroup/job/step:1/cgroup.procs", "");
    put("/sys/fs/cgroup/job/step:1/cpu.max", "max 100000");
    EXPECT_EQ(Cgroups(root).tightest_cpu_quota(), std::nullopt);
    put("/sys/fs/cgroup/job/cpu.max", "250000 100000");
    put("/sys/fs/cgroup/cpu.max", "800000 100000");
    put("/sys/fs/cgroup/job/cpuset.cpus.effective", "0-2,8");
    EXPECT_EQ(Cgroups(root).tightest_cpu_quota(), 2.5);
    EXPECT_EQ(Cgroups(root).cpuset_size(), 4);
}

TEST_F(CgroupTree, AContainerMountsItsOwnGroupInV1) {
    put("/proc/self/cgroup", "4:cpuset:/\n3:cpu,cpuacct:/docker/abc/inner\n0::/");
    put("/proc/self/mountinfo",
        "30 25 0:26 / /cg/set rw - cgroup cgroup rw,cpuset\n"
        "31 25 0:27 /docker/abc /cg/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct");
    put("/cg/cpu/inner/cpu.cfs_quota_us", "-1");
    put("/cg/cpu/cpu.cfs_quota_us", "100000");
    put("/cg/cpu/cpu.cfs_period_us", "50000");
    EXPECT_EQ(Cgroups(root).hierarchy("cpu").directories,
              std::vector({root + "/cg/cpu/inner", root + "/cg/cpu"}));
    EXPECT_EQ(Cgroups(root).tightest_cpu_quota(), 2);
}

TEST_F(CgroupTree, NoCgroupsMeanNoQuota) {
    EXPECT_EQ(Cgroups(root).tightest_cpu_quota(), std::nullopt);
}

TEST(CpuClaims, LastAsLongAsTheirDescriptors) {
    const Claims claims(random_token(8));
    std::vector<Fd> held = claims.claim(cpus("1,3"));
    EXPECT_EQ(claims.claimed_among(cpus("0-7")), cpus("1,3"));
    EXPECT_EQ(Claims(random_token(8)).claimed_among(cpus("0-7")), RangeSet());
    const std::vector<Fd> second_job = claims.claim(cpus("3"));
    held.clear();
    EXPECT_EQ(claims.claimed_among(cpus("0-7")), cpus("3"));
}

TEST(CpuClaims, JobsThatStartTogetherTakeTurns) {
    const Claims claims(random_token(8));
    std::vector<std::vector<Fd>> held(16);
    std::vector<std::thread> jobs;
    jobs.reserve(held.size());
    for (std::vector<Fd>& own : held) {
        jobs.emplace_back([&] {
            const Claims::Lock lock = claims.lock();
            const RangeSet all = cpus("0-63");
            own = claims.claim(RangeSet::counting(without(all, claims.claimed_among(all)).front(), 4));
        });
    }
    for (std::thread& job : jobs) job.join();
    EXPECT_EQ(claims.claimed_among(cpus("0-63")), cpus("0-63"));
}

std::vector<Host> numbered_hosts(std::uint32_t count) {
    std::vector<Host> hosts(count);
    for (std::uint32_t id = 0; id < count; ++id) hosts[id].name = "node" + std::to_string(id);
    return hosts;
}

TEST(Review, TenThousandHostsGiveTwoLinesAboutTheWorst) {
    JobSummary summary;
    for (HostId host = 0; host < 10'000; ++host) {
        const bool is_worst = host >= 5 && host < 9;
        summary.add(host, {.cpu_shortage = is_worst ? Shortage{2, "4 ranks on 2 CPUs", "use -ppn 2"}
                                                    : Shortage{1.5, std::to_string(host), "use less"}});
    }
    EXPECT_EQ(summary.oversubscription(numbered_hosts(10'000), false),
              "warning: node[5-8] oversubscribed: 4 ranks on 2 CPUs; also node[0-4,9-9999]\n"
              "use -ppn 2; --oversubscribe accepts it, --wait=sleep makes it cheaper");
}

TEST(Review, TheMapFoldsAlikeHostsAndMarksSharedCores) {
    const Topology host = synthetic("pack:2 core:4 pu:2");
    const HostMap map = map_host(host, {bound_to({"0-3", "4", "5", "8", "8"})}, cpus("0-13"), cpus("12"));
    JobSummary summary;
    RankLayout layout;
    for (HostId id = 0; id < 4; ++id) {
        summary.add(id, {.map = map});
        layout.append(id, 5);
    }
    layout.set_size(20);
    EXPECT_EQ(draw_job_map(summary, layout, numbered_hosts(4), {}),
              "node[0-3], each: 5 ranks on 7 cores (14 CPUs), bound to 1 to 4 CPUs each\n"
              "  ranks 0-4 on node0 (shown), 5-9 on node1, ..., 15-19 on node3\n"
              "  package 0  cores 0-3  [0=========][1-2*]  .\n"
              "  package 1  cores 4-7  [3-4!]  .     #     x\n"
              "\n"
              "[N] cores of rank N   * shared   ! more threads than CPUs   . idle   # another job's   x not "
              "allowed\n");
}

}  // namespace
}  // namespace iolaus::placement
