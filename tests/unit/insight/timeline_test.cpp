// The timeline, from a host's columns to the page; and the findings of `iolaus why` for a large job.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "launcher/insight/report_page.hpp"
#include "launcher/insight/why.hpp"
#include "proxy/insight/timeline_columns.hpp"

namespace iolaus::insight {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

constexpr double one_day = 86400;

JobUsage job_of_many_hosts(std::uint32_t ranks, double wall) {
    constexpr std::uint32_t per_host = 100;
    JobUsage usage{.wall = wall};
    for (RankId rank = 0; rank < ranks; ++rank) {
        if (rank % per_host == 0) usage.host_names.push_back(fmt::format("node{}", rank / per_host));
        usage.hosts[rank / per_host] = {};
        usage.ranks.push_back({.rank = rank, .host = rank / per_host, .wall = wall, .cpu = wall});
    }
    return usage;
}

std::vector<TimeShares> in_columns(const TimelineColumns& recorded, double seconds, std::size_t columns) {
    JobTimeline timeline;
    timeline.add(
        {.age = seconds, .column_seconds = recorded.column_seconds(), .ranks = {{0, recorded.shares_of(0)}}},
        seconds);
    return timeline.mean_of(std::vector<RankUsage>(1), seconds, columns);
}

TEST(Timeline, ADayFitsInTheSameColumnsAndKeepsItsPhases) {
    TimelineColumns recorded(1);
    for (int minute = 1; minute <= 1440; ++minute) {
        const double now = minute * 60.0;
        recorded.observe(0, 0, {.wall = now, .cpu = now, .mpi = std::max(0.0, now - one_day / 2)});
    }
    EXPECT_LE(recorded.shares_of(0).size(), TimelineColumns::most_columns * time_use_count);
    const std::vector<TimeShares> halves = in_columns(recorded, one_day, 2);
    EXPECT_THAT(halves[0], Pointwise(DoubleNear(0.02), TimeShares{1, 0, 0, 0, 0, 0}));
    EXPECT_THAT(halves[1], Pointwise(DoubleNear(0.02), TimeShares{0, 1, 0, 0, 0, 0}));
}

TEST(Timeline, NoTimeCountsTwice) {
    TimelineColumns recorded(1);
    // It has half a CPU for 6 s, of which 2 s are in MPI. Then it waits 2 s for a disk and 1 s for its reader.
    recorded.observe(0, 0, {.wall = 10, .cpu = 3, .cpu_wait = 3, .blocked = 2, .paused = 1, .mpi = 2});
    EXPECT_THAT(in_columns(recorded, 10, 1)[0],
                Pointwise(DoubleNear(0.01), TimeShares{0.2, 0.1, 0.3, 0.2, 0.1, 0.1}));
}

TEST(Timeline, ThePageOfTenThousandRestlessRanksIsSmall) {
    JobUsage usage = job_of_many_hosts(10'000, one_day);
    usage.command = std::string(1 << 20, '"');
    std::minstd_rand random;
    HostTimeline host{.age = one_day, .column_seconds = one_day / TimelineColumns::most_columns};
    std::string shares(TimelineColumns::most_columns * time_use_count, '\0');
    for (char& share : shares) share = static_cast<char>(random() % 43);
    for (const RankUsage& rank : usage.ranks) host.ranks.push_back({rank.rank, shares});
    JobTimeline timeline;
    timeline.add(std::move(host), one_day);
    const std::vector<Finding> findings(100, {.kind = "imbalance", .ranks = {7777}, .message = usage.command});

    const std::string page = report_page(usage, findings, 0, {}, timeline);
    EXPECT_LT(page.size(), 2'000'000U);
    EXPECT_THAT(page, HasSubstr(">rank 7777</text>"));
    EXPECT_THAT(page, HasSubstr(">24 h</text>"));
}

TEST(Why, SamplingErrorAmongManyRanksIsNoImbalance) {
    constexpr int samples = 100;
    JobUsage usage = job_of_many_hosts(10'000, 4);
    HostProfiles profiles;
    for (const auto& [id, host] : usage.hosts) profiles[id].samples = samples;
    std::minstd_rand random;
    for (RankUsage& rank : usage.ranks) rank.mpi = 4.0 * std::binomial_distribution(samples)(random) / samples;
    ASSERT_FALSE(find_problems(usage).empty());
    EXPECT_TRUE(diagnose_watch(usage, profiles, {}).empty());

    usage.ranks[5].mpi = 0;
    const std::vector<Finding> findings = diagnose_watch(usage, profiles, {});
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_TRUE(findings[0].ranks.contains(5));
}

}  // namespace
}  // namespace iolaus::insight
