// mpiexec's side: findings, the report, and finding control sockets.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "launcher/insight/json.hpp"
#include "launcher/insight/report.hpp"
#include "launcher/insight/stacks_text.hpp"

namespace iolaus::insight {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Hosts of 16 CPUs, on which each rank has computed for 100 s on a CPU of its own.
JobUsage healthy_job(std::uint32_t hosts, std::uint32_t each) {
    JobUsage usage{.wall = 100};
    for (HostId host = 0; host < hosts; ++host) {
        usage.host_names.push_back(fmt::format("node{}", host + 1));
        usage.hosts[host].cpus = RangeSet::counting(0, 16);
        for (std::uint32_t cpu = 0; cpu < each; ++cpu) {
            usage.ranks.push_back({.rank = host * each + cpu,
                                   .host = host,
                                   .wait_status = 0,
                                   .cpus = {cpu},
                                   .wall = 100,
                                   .cpu = 99,
                                   .cpu_wait = 1});
        }
    }
    return usage;
}

void share_cpus(JobUsage& usage, const RangeSet& ranks, const RangeSet& cpus) {
    for (const RankId rank : ranks.members()) {
        usage.ranks[rank].cpus = cpus;
        usage.ranks[rank].cpu = 49;
        usage.ranks[rank].cpu_wait = 51;
    }
}

std::vector<std::string> findings_of(const JobUsage& usage) {
    std::vector<std::string> lines;
    for (const Finding& finding : find_problems(usage))
        lines.push_back(fmt::format("{}: {}", finding.kind, finding.message));
    return lines;
}

TEST(Findings, NoneForAHealthyAShortOrAnUnmeasuredJob) {
    JobUsage usage = healthy_job(2, 2);
    EXPECT_THAT(findings_of(usage), IsEmpty());
    usage.ranks[0] = {.wall = 0.3, .cpu = 0.1, .cpu_wait = 0.2, .blocked = 0.3, .paused = 0.3};
    for (RankId rank = 1; rank < 4; ++rank)
        usage.ranks[rank] = {.rank = rank, .wait_status = 0, .wall = 0.01, .cpu = 0.001};
    EXPECT_THAT(findings_of(usage), IsEmpty());
    usage.hosts.clear();
    for (RankUsage& rank : usage.ranks) rank = {};
    EXPECT_THAT(findings_of(usage), IsEmpty());
}

TEST(Findings, DiskWaitsAndASlowStartAdviseStaging) {
    JobUsage usage = healthy_job(1, 1);
    usage.ranks[0].init = 5;
    EXPECT_THAT(findings_of(usage), IsEmpty());
    usage.ranks[0].init = 40;
    usage.ranks[0].blocked = 40;
    EXPECT_THAT(findings_of(usage), ElementsAre(testing::ContainsRegex("^disk_wait: .*--stage-in"),
                                                testing::ContainsRegex("^slow_start: .*--stage ")));
}

TEST(Findings, SharedCpusAreNotAlsoAnImbalance) {
    JobUsage usage = healthy_job(2, 7);
    share_cpus(usage, {7, 8, 9, 10}, {2, 3});
    EXPECT_THAT(findings_of(usage),
                ElementsAre("cpu_contention: ranks 7-10 on node2 waited for a CPU 51% of the "
                            "time: they share CPUs 2-3; try -bind-to auto"));
}

TEST(Findings, HostsThatAreSetUpAlikeGiveOneFinding) {
    JobUsage usage = healthy_job(100, 2);
    share_cpus(usage, RangeSet::counting(0, 200), {0});
    EXPECT_THAT(findings_of(usage), ElementsAre(HasSubstr("ranks 0-199 on node[1-100] waited")));
}

TEST(Findings, ContentionNamesItsCause) {
    JobUsage usage = healthy_job(1, 1);
    share_cpus(usage, {0}, {0});
    EXPECT_THAT(findings_of(usage), ElementsAre(HasSubstr("other work was using CPU 0")));
    usage.ranks[0].cpu_wait = 22;
    EXPECT_THAT(findings_of(usage), IsEmpty());
    usage.ranks[0].cpu_wait = 300;
    EXPECT_THAT(findings_of(usage), ElementsAre(HasSubstr("its threads or child processes share CPU 0")));
    usage = healthy_job(1, 32);
    share_cpus(usage, RangeSet::counting(0, 32), RangeSet::counting(0, 16));
    EXPECT_THAT(findings_of(usage), ElementsAre(HasSubstr("they share CPUs 0-15; run fewer ranks")));
}

TEST(Findings, EachCauseOnAHostIsItsOwnFinding) {
    JobUsage usage = healthy_job(1, 5);
    share_cpus(usage, {0, 1}, {0});
    share_cpus(usage, {2, 3}, {2});
    share_cpus(usage, {4}, {4});
    EXPECT_THAT(findings_of(usage),
                ElementsAre(HasSubstr("rank 4 on node1"), HasSubstr("they share CPUs 0,2;")));
}

TEST(Findings, ASpentQuotaIsNotAlsoContention) {
    JobUsage usage = healthy_job(1, 1);
    usage.hosts[0].throttling = {.quota_cpus = 0.5, .periods = 1000, .throttled_periods = 10, .seconds = 0.5};
    EXPECT_THAT(findings_of(usage), IsEmpty());
    usage.hosts[0].throttling = {.quota_cpus = 0.5, .periods = 1000, .throttled_periods = 990, .seconds = 50};
    share_cpus(usage, {0}, {0});
    EXPECT_THAT(findings_of(usage), ElementsAre(HasSubstr("cpu_throttled: rank 0 on node1 used up the cgroup's "
                                                          "quota of 0.5 CPUs and was throttled in 99%")));
}

TEST(Findings, ImbalanceOfWorkOrOfTime) {
    JobUsage usage = healthy_job(1, 4);
    for (RankId rank = 0; rank < 3; ++rank) usage.ranks[rank].cpu = 30;
    EXPECT_THAT(findings_of(usage),
                ElementsAre(HasSubstr("imbalance: rank 3 on node1 used 99.0s of CPU time")));
    usage.ranks[3].cpu = 30;
    for (RankId rank = 0; rank < 3; ++rank) usage.ranks[rank].wall = 31;
    EXPECT_THAT(findings_of(usage), ElementsAre(HasSubstr("imbalance: rank 3 on node1 ran for 100.0s")));
    usage.ranks[3].blocked = 69;
    EXPECT_THAT(findings_of(usage), ElementsAre(HasSubstr("disk_wait: rank 3 on node1 waited for a disk")));
}

TEST(Findings, ARankThatFailedEarlyIsNoImbalance) {
    JobUsage usage = healthy_job(1, 2);
    usage.ranks[0] = {.wait_status = 256, .wall = 1, .cpu = 1};
    EXPECT_THAT(findings_of(usage), IsEmpty());
}

TEST(Findings, AKilledChildPointsAtTheLargestRank) {
    JobUsage usage = healthy_job(1, 3);
    usage.ranks[1].max_rss = 3 << 20;
    usage.hosts[0].other_memory_kills = 1;
    EXPECT_THAT(findings_of(usage),
                ElementsAre(HasSubstr("out_of_memory: rank 1 on node1 used the most memory")));
}

TEST(Report, OfALargeJobIsShortAndShowsTheOutlier) {
    JobUsage usage = healthy_job(1000, 16);
    usage.ranks[7777].cpu = 10;
    const std::string text = report_text(usage, {}, 0, Bars::none);
    EXPECT_LT(std::count(text.begin(), text.end(), '\n'), 20);
    EXPECT_THAT(text, HasSubstr("7777  node487"));
    EXPECT_THAT(text, Not(HasSubstr("▇")));
    EXPECT_THAT(report_text(usage, {}, 0, Bars::blocks), HasSubstr("▁                ▇"));
}

TEST(Report, RanksOfASilentHostAreUnknown) {
    JobPlan plan;
    plan.layout.append(0, 1);
    plan.layout.append(1, 1);
    plan.layout.set_size(2);
    JobUsage usage{.command = "\xff", .host_names = {"here", "gone"}};
    usage.gather({&plan}, {{0, {.ranks = {{.cpu = 1.5}}}}});
    EXPECT_THAT(report_text(usage, {}, 125, Bars::ascii), HasSubstr("No figures came from gone."));
    EXPECT_THAT(report_json(usage, {}, 125),
                testing::ContainsRegex("\"cpu_seconds\":1.5.*\n.*\"gone\".*\"cpu_seconds\":null"));
}

TEST(Report, StacksComeRarestFirst) {
    const StackGroups groups = {{{.program = "app", .frames = {"MPI_Barrier", "main"}}, {0, 1, 2}},
                                {{.program = "app", .frames = {"sleep", "main"}}, {3}}};
    JobPlan plan;
    plan.layout.append(0, 4);
    plan.layout.append(1, 2);
    plan.layout.set_size(6);
    EXPECT_EQ(stacks_text(groups, {&plan}, {{.name = "node1"}, {.name = "gone"}}),
              "rank 3 on node1, in app:\n    sleep\n    main\n\n"
              "ranks 4-5 on gone:\n    (no answer from the host)\n\n"
              "ranks 0-2 on node1, in app:\n    MPI_Barrier\n    main\n");
}

}  // namespace
}  // namespace iolaus::insight
