// docs/troubleshooting.md states the thresholds of these rules.
#include "launcher/insight/imbalance.hpp"

#include <fmt/format.h>

#include "launcher/insight/mpi_text.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {
namespace {

constexpr double share_that_ran_to_the_end = 0.9;  ///< of the longest rank's wall time

// Thresholds for jobs whose time in MPI is known, as shares of the longest time outside MPI.
constexpr double notable_work_multiple = 1.2;  ///< of the work of the rank at the lower quartile
constexpr Threshold notable_lead{0.3, 0.1};
constexpr Threshold notable_saving{0.15, 0.05};
constexpr double least_share_of_wall = 0.05;  ///< below it, the job's time goes to communication
// The threshold for other jobs, as a share of the longest wall time.
constexpr double notable_multiple = 1.5;  ///< of the median rank's time
constexpr Threshold notable_excess{0.5, 0.2};
// A share of the rank's time between MPI_Init and MPI_Finalize.
constexpr Threshold notable_polling{1, 0.5};

/// The time in which it was not waiting for other ranks. MPI's file operations count as work.
double outside_of(const RankUsage& rank) {
    const MpiDetail& detail = rank.mpi_detail;
    return std::max(0.0, wall_of(rank) - detail.init_and_finalize - (*rank.mpi - detail.in_file_calls));
}

/// The share of its runnable time in which it had no CPU.
double queued_share_of(const RankUsage& rank) {
    return runnable_of(rank) > 0 ? queued_of(rank) / runnable_of(rank) : 0;
}

/// How long it would have been outside MPI with a CPU of its own. The kernel does not say when a rank waited
/// for a CPU, so this takes it to have waited equally at all times when it was runnable.
double work_of(const RankUsage& rank) {
    const MpiDetail& detail = rank.mpi_detail;
    const double polling = std::max(0.0, *rank.mpi - detail.in_file_calls - detail.napped);
    const double runnable_outside = std::clamp(runnable_of(rank) - polling, 0.0, outside_of(rank));
    return outside_of(rank) - runnable_outside * queued_share_of(rank);
}

double unqueued_of(const RankUsage& rank) {
    return wall_of(rank) - queued_of(rank);
}

std::string_view imbalance_remedy(const Ranks& slow) {
    const double work = total(slow, work_of);
    const auto file_time = [](const RankUsage& rank) {
        return std::max(blocked_of(rank), rank.mpi_detail.in_file_calls);
    };
    if (total(slow, file_time) > work / 2) return "most of it went to files, so spread or shorten the I/O";
    if (total(slow, paused_of) > work / 2) return "most of it went to output that was read slowly";
    if (total(slow, cpu_of) < work / 2)
        return "little of it was CPU time, so see with iolaus stacks what is awaited";
    return "spread the work more evenly";
}

std::optional<Finding> find_imbalance_by_mpi_time(const JobUsage& usage, const Ranks& peers) {
    const double usual_work = quantile(peers, 0.25, work_of);
    const double usual_outside = quantile(peers, 0.25, outside_of);
    const double most_work = maximum(peers, work_of);
    const double most_outside = maximum(peers, outside_of);
    const double wall = maximum(peers, wall_of);
    const double saving = most_work - mean(peers, work_of);
    if (!notable_saving.is_met_by(saving, most_work) ||
        most_outside - usual_outside < least_share_of_wall * wall) {
        return std::nullopt;
    }
    // The estimate of work is rougher on a busier host, so the threshold rises with the load.
    const double multiple = notable_work_multiple + maximum(peers, queued_share_of);
    const auto is_slow = [&](const RankUsage& rank) {
        return work_of(rank) >= std::max(multiple * usual_work, (usual_work + most_work) / 2) &&
               notable_lead.is_met_by(outside_of(rank) - usual_outside, most_outside);
    };
    const Ranks slow = those(peers, is_slow);
    if (slow.empty()) return std::nullopt;
    const Ranks others = those(peers, [&](const RankUsage& rank) { return !is_slow(rank); });

    // Ranks that never communicate wait in MPI_Finalize, or not at all.
    const double waited = mean(others, [](const RankUsage& rank) { return *rank.mpi; });
    const std::vector<CallTime> calls = mean_call_times(others);
    const std::string wait =
        !calls.empty() && waited >= saving / 2
            ? fmt::format(" for {}, chiefly in {}", show_seconds(waited), calls.front().name)
            : " at the end";
    return make_finding(
        usage, "imbalance", slow,
        fmt::format("kept {} waiting{}, with {} of work against {}; {}: even work would save about {} ({})",
                    name_ranks(rank_ids(others)), wait, show_seconds(mean(slow, work_of)),
                    show_seconds(mean(others, work_of)), imbalance_remedy(slow), show_seconds(saving),
                    show_percent(saving / std::max(most_work, maximum(slow, unqueued_of)))));
}

/// How long it would have run if nothing had held it up.
double unhindered_of(const RankUsage& rank) {
    return std::max(0.0, wall_of(rank) - queued_of(rank) - blocked_of(rank) - paused_of(rank));
}

std::optional<Finding> find_imbalance_by_totals(const JobUsage& usage, const Ranks& peers) {
    const double longest = maximum(peers, wall_of);
    const auto exceeds = [&](double value, double usual) {
        return value >= notable_multiple * usual && notable_excess.is_met_by(value - usual, longest);
    };
    // Ranks that poll differ in CPU time as soon as some share a CPU, but not in their runnable time.
    const double usual_cpu = median(peers, cpu_of);
    const double usual_runnable = median(peers, runnable_of);
    const Ranks busier = those(peers, [&](const RankUsage& rank) {
        return exceeds(cpu_of(rank), usual_cpu) && exceeds(runnable_of(rank), usual_runnable);
    });
    if (!busier.empty()) {
        const bool may_poll = std::any_of(busier.begin(), busier.end(),
                                          [](const RankUsage* rank) { return rank->uses_mpi && !rank->mpi; });
        return make_finding(
            usage, "imbalance", busier,
            fmt::format("used {} of CPU time where the median rank used {}; spread the work more evenly{}",
                        show_seconds(mean(busier, cpu_of)), show_seconds(usual_cpu),
                        may_poll ? " (polling in MPI counts as work here)" : ""));
    }
    const double usual_wall = median(peers, wall_of);
    const Ranks slower = those(peers, [&](const RankUsage& rank) {
        return exceeds(unhindered_of(rank), usual_wall) && !is_throttled(usage, rank);
    });
    if (slower.empty()) return std::nullopt;
    return make_finding(usage, "imbalance", slower,
                        fmt::format("ran for {} where the median rank took {}; spread the work more evenly, or "
                                    "see what is awaited with iolaus stacks",
                                    show_seconds(mean(slower, wall_of)), show_seconds(usual_wall)));
}

}  // namespace

std::optional<Finding> find_imbalance(const JobUsage& usage, const Ranks& ranks) {
    const double longest = maximum(ranks, wall_of);
    // A rank that failed early says nothing about its share of the work.
    const Ranks peers = those(ranks, [&](const RankUsage& rank) {
        return rank.wait_status == 0 || wall_of(rank) >= share_that_ran_to_the_end * longest;
    });
    const Ranks measured = those(peers, [](const RankUsage& rank) { return rank.mpi.has_value(); });
    if (measured.size() >= 2) return find_imbalance_by_mpi_time(usage, measured);
    return peers.size() >= 2 ? find_imbalance_by_totals(usage, peers) : std::nullopt;
}

std::optional<Finding> find_polling(const JobUsage& usage, const Ranks& ranks) {
    if (usage.options.sleeps) return std::nullopt;
    // Some MPI libraries sleep when their own settings ask for it, and then the rank is not runnable.
    const auto polling_of = [](const RankUsage& rank) {
        const MpiDetail& detail = rank.mpi_detail;
        return std::clamp(detail.long_waits - detail.napped, 0.0, runnable_of(rank));
    };
    const auto life_of = [](const RankUsage& rank) {
        return wall_of(rank) - rank.mpi_detail.init_and_finalize;
    };
    const Ranks polling = those(ranks, [&](const RankUsage& rank) {
        return !rank.mpi_detail.sleeps && notable_polling.is_met_by(polling_of(rank), life_of(rank));
    });
    if (polling.empty()) return std::nullopt;
    return make_finding(
        usage, "polling", polling,
        fmt::format("only polled for {} of the time, in long waits for a message; --wait=sleep "
                    "would free {}",
                    show_percent(std::min(1.0, total(polling, polling_of) / total(polling, life_of))),
                    polling.size() == 1 ? "its CPU" : "their CPUs"));
}

}  // namespace iolaus::insight
