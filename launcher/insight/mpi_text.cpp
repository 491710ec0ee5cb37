#include "launcher/insight/mpi_text.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "launcher/insight/rank_statistics.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {
namespace {

double init_of(const RankUsage& rank) {
    return rank.init.value_or(0);
}

std::string describe_mpi_share(const Ranks& measured) {
    constexpr std::size_t most_calls_shown = 3;
    constexpr double least_share_shown = 0.005;
    const double wall = std::max(mean(measured, wall_of), 1e-9);
    const double in_mpi = mean(measured, [](const RankUsage& rank) { return *rank.mpi; });
    std::vector<std::string> calls;
    for (const CallTime& call : mean_call_times(measured)) {
        if (calls.size() == most_calls_shown || call.seconds / wall < least_share_shown) break;
        // A running job's calls and their total are read a moment apart.
        calls.push_back(call.name + " " + show_percent(std::min(call.seconds, in_mpi) / wall));
    }
    return fmt::format("MPI took {} of the ranks' time{}{}", show_percent(in_mpi / wall),
                       calls.empty() ? "" : ": ", join(calls, ", "));
}

std::string describe_start(const Ranks& measured, std::size_t all_ranks) {
    const Ranks started = those(measured, [](const RankUsage& rank) { return rank.init.has_value(); });
    if (started.empty()) return {};
    return fmt::format("The start took {}, until MPI_Init had returned in {}.\n",
                       show_seconds(maximum(started, init_of)),
                       started.size() == all_ranks ? "every rank" : counted(started.size(), "rank"));
}

std::string describe_unmeasured(const JobUsage& usage) {
    std::map<std::pair<JobId, std::string_view>, RangeSet> by_reason;
    for (const RankUsage& rank : usage.ranks) {
        const std::string& reason = rank.mpi_detail.why_unknown;
        if (!reason.empty()) by_reason[{rank.job, reason}].add(rank.rank);
    }
    std::string text;
    for (const auto& [key, ranks] : by_reason) {
        text += fmt::format("Time in MPI is unknown for {}: {}.\n", name_job_ranks(key.first, ranks),
                            printable(key.second));
    }
    return text;
}

}  // namespace

std::vector<CallTime> mean_call_times(const Ranks& ranks) {
    std::map<std::string_view, double> totals;
    for (const RankUsage* rank : ranks) {
        for (const CallTime& call : rank->mpi_detail.top_calls) totals[call.name] += call.seconds;
    }
    std::vector<CallTime> calls;
    calls.reserve(totals.size());
    for (const auto& [name, seconds] : totals) {
        calls.push_back({.name = std::string(name), .seconds = seconds / static_cast<double>(ranks.size())});
    }
    keep_longest(calls);
    return calls;
}

Ranks measured_ranks(const JobUsage& usage) {
    Ranks measured;
    for (const RankUsage& rank : usage.ranks) {
        if (rank.mpi) measured.push_back(&rank);
    }
    return measured;
}

bool uses_mpi(const JobUsage& usage) {
    return std::any_of(usage.ranks.begin(), usage.ranks.end(),
                       [](const RankUsage& rank) { return rank.mpi || !rank.mpi_detail.why_unknown.empty(); });
}

std::string summarise_mpi_time(const JobUsage& usage) {
    const Ranks measured = measured_ranks(usage);
    if (measured.empty()) return {};
    const bool has_started = std::all_of(measured.begin(), measured.end(),
                                         [](const RankUsage* rank) { return rank->init.has_value(); });
    if (!has_started) return "; starting MPI";
    return fmt::format("; started in {}; {}", show_seconds(maximum(measured, init_of)),
                       describe_mpi_share(measured));
}

std::string describe_mpi_time(const JobUsage& usage) {
    const Ranks measured = measured_ranks(usage);
    const std::string known =
        measured.empty() ? ""
                         : describe_mpi_share(measured) + ".\n" + describe_start(measured, usage.ranks.size());
    return known + describe_unmeasured(usage);
}

}  // namespace iolaus::insight
