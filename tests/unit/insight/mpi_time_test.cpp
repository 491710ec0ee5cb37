// Time in MPI: from a rank's slot to its figures, and from those to the report and its findings.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "launcher/insight/json.hpp"
#include "launcher/insight/report.hpp"
#include "proxy/insight/mpi_meter.hpp"

namespace iolaus::insight {
namespace {

using preload::MpiCall;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A rank that started at second 100, and was in MPI_Init from 101 to 103.
class MpiMeterTest : public testing::Test {
protected:
    MpiMeterTest() {
        slot_.init_began = 101'000'000'000;
        slot_.init_returned = 103'000'000'000;
        slot_.threads_used = 2;
    }

    void spend(int seconds, MpiCall call, std::size_t thread = 0) {
        slot_.threads[thread].call = call;
        slot_.threads[thread].advances.add();
        for (int second = 0; second < seconds; ++second) meter_.sample(1);
    }

    RankUsage usage() {
        RankUsage result;
        meter_.fill(result, 100, 200);
        return result;
    }

    preload::RankSlot slot_;
    MpiMeter meter_{slot_};
};

TEST_F(MpiMeterTest, LeavesOutInitAndFinalize) {
    spend(2, MpiCall::Init);
    spend(3, MpiCall::Recv);
    spend(50, MpiCall::none);
    spend(7, MpiCall::Allreduce);
    spend(1, MpiCall::File_write);
    spend(4, MpiCall::Finalize);
    const RankUsage rank = usage();
    EXPECT_EQ(rank.mpi, 11);
    EXPECT_EQ(rank.init, 3);
    EXPECT_EQ(rank.mpi_detail.init_and_finalize, 6);
    EXPECT_EQ(rank.mpi_detail.in_file_calls, 1);
    EXPECT_EQ(rank.mpi_detail.top_calls.front().name, "MPI_Allreduce");
    EXPECT_EQ(rank.mpi_detail.top_calls.size(), 3U);
}

TEST_F(MpiMeterTest, ManyShortCallsAreNoLongWait) {
    for (int call = 0; call < 10; ++call) spend(1, MpiCall::Recv);
    EXPECT_EQ(usage().mpi_detail.long_waits, 0);
    spend(10, MpiCall::Recv);
    EXPECT_EQ(usage().mpi_detail.long_waits, 9);
}

TEST_F(MpiMeterTest, ThreadsInMpiAtOnceCountOnce) {
    spend(5, MpiCall::Recv, 1);
    spend(5, MpiCall::Send, 0);
    EXPECT_EQ(usage().mpi, 10);
}

TEST_F(MpiMeterTest, ARankThatNeverAttachedIsUnknown) {
    slot_.init_began = slot_.init_returned = 0;
    EXPECT_FALSE(usage().mpi || usage().init);
}

TEST_F(MpiMeterTest, SurvivesASlotThatTheRankOverwrote) {
    slot_.threads_used = 1'000'000;
    spend(1, static_cast<MpiCall>(60'000));
    EXPECT_EQ(usage().mpi, 0);
}

/// Ranks that do these seconds of work, and spin in a reduction until the slowest is done.
/// Each gets its share of a CPU, which is a whole one unless `cpu_shares` says otherwise.
JobUsage reduction_after(const std::vector<double>& work, std::vector<double> cpu_shares = {}) {
    cpu_shares.resize(work.size(), 1);
    JobUsage usage{.host_names = {"node1"}, .hosts = {{0, {.cpus = RangeSet::counting(0, 64)}}}};
    for (std::size_t rank = 0; rank < work.size(); ++rank) {
        usage.wall = std::max(usage.wall, work[rank] / cpu_shares[rank]);
    }
    for (RankId rank = 0; rank < work.size(); ++rank) {
        const double waited = usage.wall - work[rank] / cpu_shares[rank];
        usage.ranks.push_back({.rank = rank,
                               .wait_status = 0,
                               .uses_mpi = true,
                               .cpus = {rank},
                               .wall = usage.wall,
                               .cpu = usage.wall * cpu_shares[rank],
                               .cpu_wait = usage.wall * (1 - cpu_shares[rank]),
                               .mpi = waited,
                               .init = 0.25,
                               .mpi_detail = {.top_calls = {{"MPI_Allreduce", waited}}, .long_waits = waited}});
    }
    return usage;
}

std::vector<std::string> messages_of(const JobUsage& usage, std::string_view kind) {
    std::vector<std::string> messages;
    for (const Finding& finding : find_problems(usage)) {
        if (finding.kind == kind) messages.push_back(finding.message);
    }
    return messages;
}

TEST(Imbalance, NamesWhoWaitsForWhomAndTheSaving) {
    EXPECT_THAT(
        messages_of(reduction_after({10, 10, 30, 10}), "imbalance"),
        ElementsAre("rank 2 on node1 kept ranks 0-1,3 waiting for 20.0s, chiefly in MPI_Allreduce, with "
                    "30.0s of work against 10.0s; spread the work more evenly: even work would save about "
                    "15.0s (50%)"));
}

TEST(Imbalance, FindsAMajorityThatIsSlowButNotSmallDifferences) {
    EXPECT_THAT(messages_of(reduction_after({10, 30, 30, 30}), "imbalance"),
                ElementsAre(HasSubstr("ranks 1-3 on")));
    EXPECT_THAT(messages_of(reduction_after({30, 31, 33, 29}), "imbalance"), IsEmpty());
    EXPECT_THAT(messages_of(reduction_after({0.05, 0.2}), "imbalance"), IsEmpty());
}

TEST(Imbalance, HoldsOnABusyHost) {
    EXPECT_THAT(messages_of(reduction_after({10, 10}, {0.9, 0.2}), "imbalance"), IsEmpty());
    EXPECT_THAT(messages_of(reduction_after({10, 30}, {0.2, 0.25}), "imbalance"),
                ElementsAre(AllOf(HasSubstr("rank 1 on"), HasSubstr("30.0s of work against 10.0s"),
                                  HasSubstr("10.0s (33%)"))));
}

TEST(Imbalance, BlamesNoRankForSpinningWhileOthersSleep) {
    JobUsage usage = reduction_after({10, 10, 10});
    for (RankUsage& rank : usage.ranks) rank.mpi = 9;
    usage.ranks[0].cpu = usage.ranks[1].cpu = 1;
    usage.ranks[0].mpi_detail.napped = usage.ranks[1].mpi_detail.napped = 9;
    EXPECT_THAT(messages_of(usage, "imbalance"), IsEmpty());
}

TEST(Imbalance, SaysWhenTheSlowRankWasNotComputing) {
    JobUsage usage = reduction_after({10, 30});
    usage.ranks[1].cpu = 1;
    EXPECT_THAT(messages_of(usage, "imbalance"), ElementsAre(HasSubstr("little of it was CPU time")));
    usage.ranks[1].mpi = usage.ranks[1].mpi_detail.in_file_calls = 20;
    EXPECT_THAT(messages_of(usage, "imbalance"), ElementsAre(HasSubstr("went to files")));
}

TEST(Polling, IsFoundOnlyWhereSleepingWouldHelp) {
    JobUsage usage = reduction_after({30, 1, 1});
    EXPECT_THAT(messages_of(usage, "polling"),
                ElementsAre(HasSubstr("ranks 1-2 on node1 only polled for 97%")));
    usage.ranks[1].mpi_detail.sleeps = true;
    EXPECT_THAT(messages_of(usage, "polling"), ElementsAre(HasSubstr("rank 2 on")));
    usage.ranks[2].mpi_detail.long_waits = 0;
    EXPECT_THAT(messages_of(usage, "polling"), IsEmpty());
}

TEST(Findings, NeverAdviseWhatIsOn) {
    for (const RangeSet& cpus : {RangeSet{0}, RangeSet{0, 1}}) {
        JobUsage usage = reduction_after({30, 1, 1, 1, 1, 1}, std::vector(6, 0.3));
        usage.hosts[0].cpus = {0, 1};
        for (RankUsage& rank : usage.ranks) rank.cpus = cpus;
        usage.ranks[0].paused = 90;
        const auto report = [&] { return report_text(usage, find_problems(usage), 0, Bars::none); };
        EXPECT_THAT(report(), AllOf(HasSubstr("--wait=sleep"), HasSubstr("--output-dir")));
        usage.options = {.sleeps = true, .binds_automatically = true, .has_output_directory = true};
        EXPECT_THAT(report(), AllOf(HasSubstr("waited for a CPU"), Not(HasSubstr("--wait")),
                                    Not(HasSubstr("-bind-to")), Not(HasSubstr("--output-dir"))));
    }
}

TEST(Report, ShowsTimeInMpiOrWhyItIsUnknown) {
    JobUsage usage = reduction_after({10, 30, 30});
    usage.ranks[2].mpi = usage.ranks[2].init = std::nullopt;
    usage.ranks[2].mpi_detail = {.why_unknown = "it is static"};
    EXPECT_THAT(report_text(usage, {}, 0, Bars::none),
                HasSubstr("MPI took 33% of the ranks' time: MPI_Allreduce 33%.\n"
                          "The start took 0.25s, until MPI_Init had returned in 2 ranks.\n"
                          "Time in MPI is unknown for rank 2: it is static.\n"));
    EXPECT_THAT(
        report_json(usage, {}, 0),
        AllOf(
            HasSubstr(
                R"("mpi_seconds":20.0,"init_seconds":0.25,"mpi_calls":[{"name":"MPI_Allreduce","seconds":20.0}])"),
            HasSubstr(
                R"("mpi_seconds":null,"init_seconds":null,"mpi_calls":null,"mpi_unknown_reason":"it is static")")));
}

}  // namespace
}  // namespace iolaus::insight
