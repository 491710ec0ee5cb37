#include "proxy/placement/binding.hpp"

#include <gmock/gmock.h>
#include <linux/mempolicy.h>

#include <random>

#include "base/error.hpp"
#include "base/files.hpp"
#include "proxy/placement/auto_binding.hpp"
#include "proxy/placement/memory_binding.hpp"
#include "tests/unit/placement/hosts.hpp"

namespace iolaus::placement {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::string two_sockets = "pack:2 numa:2 l3:1 l2:2 core:1 pu:2";

struct Scene {
    std::optional<std::uint32_t> threads;
    std::string mask = "0-4095";
    std::string busy;
    std::string claimed;
};

/// Each rank's CPUs as bindings.tsv writes them, or the error.
std::string bound(const Topology& host, const PlacementRequest& request, std::uint32_t ranks,
                  const Scene& scene = {}) {
    try {
        const BindingTask task{.rule = parse_binding(request.bind_to, request.map_by),
                               .ranks = RangeSet::counting(0, ranks).members(),
                               .threads = std::vector(ranks, scene.threads),
                               .usable = usable_cpus(host, cpus(scene.mask), request),
                               .busy = cpus(scene.busy),
                               .claimed = cpus(scene.claimed)};
        std::vector<std::string> texts;
        for (const RangeSet& set : bind_ranks(host, request, task).cpus)
            texts.push_back(set.empty() ? "unbound" : set.text());
        return join(texts, " ");
    } catch (const Error& error) {
        return std::string("error: ") + error.what();
    }
}

TEST(HydraBinding, MatchesEveryObservedRow) {
    const std::string table = read_file(IOLAUS_TEST_DATA "/bindings.tsv").value();
    int rows = 0;
    for (const std::string_view line : split(table, '\n')) {
        if (!line.starts_with("pack") || line.find("-membind") != line.npos) continue;
        const auto fields = split(line, '\t');
        const auto words = split_words(fields[1]);
        PlacementRequest request;
        for (std::size_t i = 0; i < words.size(); i += 2)
            (words[i] == "-bind-to" ? request.bind_to : request.map_by) = words[i + 1];
        const std::string result =
            bound(synthetic(std::string(fields[0])), request, *parse_number<int>(fields[2]));
        EXPECT_EQ(result.substr(0, result.find(':')), fields[3]) << line;
        ++rows;
    }
    EXPECT_GT(rows, 45);
}

TEST(HydraBinding, StaysInsideASparseMask) {
    const Topology host = synthetic(two_sockets);
    const Scene scene{.mask = "1-3,6,9,12-13"};
    EXPECT_EQ(bound(host, {"core"}, 6, scene), "1 2-3 6 9 12-13 1");
    EXPECT_EQ(bound(host, {"core", "socket"}, 5, scene), "1 9 2-3 12-13 6");
    EXPECT_EQ(bound(host, {"socket"}, 2, scene), "1-3,6 9,12-13");
    EXPECT_EQ(bound(host, {"rr"}, 4, scene), "1 2 3 6");
    EXPECT_EQ(bound(host, {"user:1,4-6"}, 2, scene),
              "error: cannot bind rank 1 to CPUs 4-6: the job may use only CPUs 1-3,6,9,12-13");
}

TEST(HydraBinding, KeepsCoresOfUnequalSizesWhole) {
    EXPECT_EQ(bound(hybrid_host(), {"core", "socket"}, 6), "0 1 2 3 4-5 6-7");
    EXPECT_EQ(bound(hybrid_host(), {"core:2", "socket"}, 3), "0-1 2-3 4-7");
}

TEST(HydraBinding, RefusesMalformedText) {
    const Topology host = synthetic(two_sockets);
    for (const char* text :
         {"core:0", "core:", "core:-1", "core:2:3", "core:99999999999", "cores", "user:", "user:a", "user:3-1",
          "user:0x0", "user:0x", "user:0+", "user:0-4294967295", "pci:", "pci:zz:0.0", "gpu-1"}) {
        EXPECT_THAT(bound(host, {text}, 1), StartsWith("error: ")) << text;
    }
    EXPECT_THAT(bound(host, {.map_by = "TCS"}, 1), StartsWith("error: -map-by TCS is unknown"));
    EXPECT_EQ(bound(host, {"user:5x4000000000"}, 2), "5 5");
}

TEST(HydraBinding, DevicesStandForTheCpusNearThem) {
    const Topology host = gpu_host();
    EXPECT_EQ(bound(host, {"gpu"}, 5), "4-7 4-7 0-3 0-3 4-7");
    EXPECT_EQ(bound(host, {"gpu:2"}, 2), "4-7 0-3");
    EXPECT_EQ(bound(host, {"gpu:3"}, 1), "0-7");
    EXPECT_EQ(bound(host, {"gpu2"}, 2), "0-3 0-3");
    EXPECT_EQ(bound(host, {"ib0"}, 1), "4-7");
    EXPECT_EQ(bound(host, {"eth"}, 1), "0-3");
    EXPECT_EQ(bound(host, {"pci:C1:00.0"}, 1), "0-3");
    EXPECT_EQ(bound(host, {"pci:0000:43:00.0"}, 1, {.mask = "2-5"}), "4-5");
    EXPECT_THAT(bound(host, {"ib"}, 1, {.mask = "0"}), HasSubstr("none of the usable CPUs"));
    EXPECT_THAT(bound(host, {"hsn"}, 1), HasSubstr("the host has no hsn"));
    EXPECT_THAT(bound(host, {"core", "gpu"}, 1), HasSubstr("the same kind"));
}

TEST(SpawnedJob, KeepsOffTheCpusOfEarlierRanks) {
    const Topology host = synthetic(two_sockets);
    EXPECT_EQ(bound(host, {"core"}, 2, {.busy = "0-3"}), "4-5 6-7");
    EXPECT_EQ(bound(host, {"rr"}, 2, {.busy = "0-1"}), "2 3");
    EXPECT_EQ(bound(host, {"user:0,1,2"}, 2, {.busy = "0-1"}), "2 unbound");
    EXPECT_EQ(bound(host, {"core"}, 1, {.busy = "0-15"}), "0-1");
}

TEST(OpenMpiBinding, RanksPerObjectAndRankBy) {
    const Topology host = synthetic(two_sockets);
    EXPECT_EQ(bound(host, {.bind_to = "socket", .map_by = "socket", .ranks_per_object = 2}, 4),
              "0-7 0-7 8-15 8-15");
    EXPECT_EQ(bound(host, {.bind_to = "core:2", .map_by = "socket", .ranks_per_object = 2}, 4),
              "0-3 4-7 8-11 12-15");
    EXPECT_EQ(bound(host, {.bind_to = "core", .map_by = "socket", .rank_by = "core"}, 4), "0-1 2-3 8-9 10-11");
    EXPECT_EQ(bound(host, {.bind_to = "numa", .rank_by = "socket"}, 4), "0-3 8-11 4-7 12-15");
}

TEST(OpenMpiBinding, CpuSetsAndRankFilesCountLogicalCores) {
    const Topology host = synthetic(two_sockets);
    EXPECT_EQ(bound(host, {.cpu_set = "1,4-5"}, 2), "2-3,8-11 2-3,8-11");
    EXPECT_EQ(bound(host, {.bind_to = "core", .cpu_set = "1,4-5"}, 2), "2-3 8-9");
    EXPECT_EQ(bound(host, {.cpu_set = "1,4-5", .hwthreads_as_cpus = true}, 1), "1,4-5");
    EXPECT_EQ(bound(host, {.rank_slots = {{0, "1:0-1"}, {1, "2"}, {2, "0:*"}, {3, "0:0,1;1:3"}}}, 5),
              "8-11 4-5 0-7 0-3,14-15 unbound");
    EXPECT_EQ(bound(host, {.cpu_set = "8"}, 1),
              "error: --cpu-set 8: there is no core 8, as the host has 8 cores");
    EXPECT_THAT(bound(host, {.rank_slots = {{0, "1"}}}, 1, {.mask = "0-1"}),
                HasSubstr("rank 0 slot=1: cannot bind to CPUs 2-3"));
}

TEST(AutoBinding, SpreadsOverMemoryDomainsAndKeepsNeighboursTogether) {
    const Topology host = synthetic(two_sockets);
    EXPECT_EQ(bound(host, {"auto"}, 2, {.threads = 1}), "0-1 8-9");
    EXPECT_EQ(bound(host, {"auto"}, 4, {.threads = 1}), "0-1 4-5 8-9 12-13");
    EXPECT_EQ(bound(host, {"auto"}, 2), "0-7 8-15");
    EXPECT_EQ(bound(host, {"auto"}, 1), "0-15");
}

TEST(AutoBinding, KeepsARankUnderOneCache) {
    EXPECT_EQ(bound(synthetic("pack:1 l3:3 core:4 pu:1"), {"auto"}, 3, {.threads = 3}), "0-2 4-6 8-10");
}

TEST(AutoBinding, TakesWholeCoresBeforeHardwareThreads) {
    const Topology host = synthetic("pack:1 core:4 pu:2");
    EXPECT_EQ(bound(host, {"auto"}, 2, {.threads = 2}), "0-3 4-7");
    EXPECT_EQ(bound(host, {"auto"}, 3, {.threads = 2}), "0-1 2-3 4-5");
    EXPECT_EQ(bound(host, {"auto"}, 5, {.threads = 1}), "0 1 2 4 6");
    EXPECT_EQ(bound(host, {"auto"}, 1, {.threads = 1, .mask = "1-7"}), "2-3");
    EXPECT_EQ(bound(host, {"auto"}, 3, {.threads = 3}), "unbound unbound unbound");
}

TEST(AutoBinding, TakesFastCoresFirst) {
    EXPECT_EQ(bound(hybrid_host(), {"auto"}, 1, {.threads = 2}), "4-7");
    EXPECT_EQ(bound(hybrid_host(), {"auto"}, 3, {.threads = 1}), "0 4-5 6-7");
}

TEST(AutoBinding, AvoidsEveryCoreThatAnotherJobTouches) {
    const Topology host = synthetic("pack:1 core:4 pu:2");
    EXPECT_EQ(bound(host, {"auto"}, 2, {.busy = "1", .claimed = "4"}), "2-3 6-7");
    EXPECT_EQ(bound(host, {"auto"}, 1, {.claimed = "0,2,4,6"}), "unbound");
}

TEST(AutoBinding, FitsExactlyWhenThereAreEnoughCpus) {
    const Topology whole = synthetic("pack:2 numa:4 l3:4 core:8 pu:2");
    ASSERT_EQ(whole.cpus.size(), 512);
    std::mt19937 random(3);
    for (int round = 0; round < 20; ++round) {
        RangeSet mask;
        for (std::uint32_t cpu = 0; cpu < 512; ++cpu) {
            if (random() % 4 != 0) mask.add(cpu);
        }
        std::vector<std::optional<std::uint32_t>> threads(1 + random() % 70);
        std::size_t total = 0;
        for (auto& count : threads) total += count.emplace(1 + random() % 16);
        const auto bindings = bind_automatically(whole.restricted_to(mask), {}, threads);
        ASSERT_EQ(bindings.has_value(), total <= mask.size());
        for (std::size_t rank = 0; bindings && rank < threads.size(); ++rank) {
            EXPECT_GE((*bindings)[rank].size(), *threads[rank]);
            EXPECT_EQ(without((*bindings)[rank], mask), RangeSet());
            mask.remove((*bindings)[rank]);
        }
    }
}

TEST(Membind, HonoursTheListOrTakesTheNearNodes) {
    const Topology host = synthetic(two_sockets);
    const auto policy = [&](const char* text) { return MemoryBinding(text).policy_for(host, cpus("3-4")); };
    EXPECT_FALSE(policy("none"));
    EXPECT_EQ(policy("firsttouch")->mode, MPOL_LOCAL);
    EXPECT_EQ(policy("bind:3")->nodes, cpus("3"));
    EXPECT_EQ(policy("interleave")->mode, MPOL_INTERLEAVE);
    EXPECT_EQ(policy("interleave")->nodes, cpus("0-1"));
    EXPECT_THROW(policy("bind:4"), Error);
    EXPECT_THROW(policy("near"), Error);
}

}  // namespace
}  // namespace iolaus::placement
