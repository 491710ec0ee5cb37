// docs/troubleshooting.md states the thresholds of these rules.
#include "launcher/insight/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "launcher/insight/cpu_contention.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {
namespace {

using Ranks = std::vector<const RankUsage*>;

/// Every rule asks for both a least number of seconds and a share of the whole, so that neither the
/// start-up of a short job nor the noise of a long one is reported.
struct Threshold {
    double seconds;
    double share;

    bool is_met_by(double time, double whole) const { return time >= std::max(seconds, share * whole); }
};

// Of the rank's wall time.
constexpr Threshold notable_throttling{0.25, 0.1};
constexpr Threshold notable_queueing{0.2, 0.2};
constexpr Threshold notable_blocking{0.5, 0.3};
constexpr Threshold notable_pausing{0.5, 0.2};
// Of its runnable time. Every host has daemons that come and go; a lasting rival takes half of a CPU.
constexpr Threshold notable_rivalry{0.2, 0.25};
constexpr Threshold lasting_rivalry{0.4, 0.35};
// Of the longest rank's wall time.
constexpr Threshold notable_excess{0.5, 0.2};

constexpr double notable_multiple = 1.5;  ///< of the median rank's time
constexpr double least_work = 0.05;  ///< seconds of CPU; below this, nothing could have slowed the rank
constexpr double least_contended_life = 0.4;  ///< seconds; a shorter rank overlaps the start of its neighbours
constexpr double share_that_ran_to_the_end = 0.9;  ///< of the longest rank's wall time

// In the rules, what is unknown is no evidence.
double wall_of(const RankUsage& rank) {
    return rank.wall.value_or(0);
}
double cpu_of(const RankUsage& rank) {
    return rank.cpu.value_or(0);
}
double queued_of(const RankUsage& rank) {
    return rank.cpu_wait.value_or(0);
}
double runnable_of(const RankUsage& rank) {
    return cpu_of(rank) + queued_of(rank);
}
double paused_of(const RankUsage& rank) {
    return rank.paused.value_or(0);
}
/// Delay accounting misses waits for a file server, which samples see.
double blocked_of(const RankUsage& rank) {
    return std::min(wall_of(rank), std::max(rank.disk_wait.value_or(0), rank.blocked.value_or(0)));
}
/// How long it would have run if nothing had held it up.
double unhindered_of(const RankUsage& rank) {
    return std::max(0.0, wall_of(rank) - queued_of(rank) - blocked_of(rank) - paused_of(rank));
}

template <typename Measure>
double total(const Ranks& ranks, Measure measure) {
    double sum = 0;
    for (const RankUsage* rank : ranks) sum += measure(*rank);
    return sum;
}

template <typename Measure>
double mean(const Ranks& ranks, Measure measure) {
    return total(ranks, measure) / static_cast<double>(ranks.size());
}

/// The lower one, so that of two ranks the quicker is the usual.
template <typename Measure>
double median(const Ranks& ranks, Measure measure) {
    std::vector<double> values;
    for (const RankUsage* rank : ranks) values.push_back(measure(*rank));
    std::sort(values.begin(), values.end());
    return values[(values.size() - 1) / 2];
}

template <typename Condition>
Ranks those(const Ranks& ranks, Condition holds) {
    Ranks chosen;
    for (const RankUsage* rank : ranks) {
        if (holds(*rank)) chosen.push_back(rank);
    }
    return chosen;
}

/// Applies the rules to the ranks of one MPI world.
class Diagnoser {
public:
    Diagnoser(const JobUsage& usage, Ranks ranks, std::vector<Finding>& findings)
        : usage_(usage), ranks_(std::move(ranks)), findings_(findings) {
        for (const RankUsage* rank : ranks_) by_host_[rank->host].push_back(rank);
    }

    void find_memory_kills();
    void find_throttling();
    void find_contention();
    void find_disk_wait();
    void find_output_stall();
    void find_imbalance();

private:
    const HostUsage& host(HostId id) const { return usage_.hosts.at(id); }
    bool is_throttled(const RankUsage& rank) const;
    bool is_contended(const RankUsage& rank) const;
    void report(std::string_view kind, const Ranks& ranks, const std::string& predicate);

    const JobUsage& usage_;
    Ranks ranks_;
    std::map<HostId, Ranks> by_host_;
    std::vector<Finding>& findings_;
};

void Diagnoser::report(std::string_view kind, const Ranks& ranks, const std::string& predicate) {
    Finding finding{.kind = kind, .job = ranks.front()->job};
    RangeSet hosts;
    for (const RankUsage* rank : ranks) {
        finding.ranks.add(rank->rank);
        hosts.add(rank->host);
    }
    finding.message = fmt::format("{} on {} {}", name_job_ranks(finding.job, finding.ranks),
                                  usage_.name_hosts(hosts), predicate);
    findings_.push_back(std::move(finding));
}

void Diagnoser::find_memory_kills() {
    const auto peak_of = [](const RankUsage& rank) { return rank.max_rss.value_or(0); };
    const auto evidence = [&](const Ranks& ranks) {
        const Metric limit = host(ranks.front()->host).memory_limit;
        return fmt::format("{} at the peak, {}; ask for more memory, or run fewer ranks on each host with -ppn",
                           show_bytes(mean(ranks, peak_of)),
                           limit ? "under a limit of " + show_bytes(limit) + " for the host's ranks"
                                 : "and the host had no more");
    };
    const Ranks killed = those(ranks_, [](const RankUsage& rank) { return rank.out_of_memory; });
    if (!killed.empty()) {
        return report("out_of_memory", killed,
                      "ran out of memory, and the kernel killed " +
                          std::string(killed.size() == 1 ? "it: " : "them: ") + evidence(killed));
    }
    Ranks largest;
    for (const auto& [id, ranks] : by_host_) {
        if (host(id).other_memory_kills == 0) continue;
        largest.push_back(*std::max_element(
            ranks.begin(), ranks.end(),
            [&](const auto* left, const auto* right) { return peak_of(*left) < peak_of(*right); }));
    }
    if (largest.empty()) return;
    report("out_of_memory", largest,
           "used the most memory in a cgroup where the kernel killed a process for lack of it: " +
               evidence(largest));
}

bool Diagnoser::is_throttled(const RankUsage& rank) const {
    const auto& throttling = host(rank.host).throttling;
    if (!throttling || cpu_of(rank) < least_work) return false;
    const bool is_frequent =
        throttling->throttled_periods >= std::max<std::uint64_t>(3, throttling->periods / 5);
    return is_frequent && notable_throttling.is_met_by(throttling->seconds, wall_of(rank));
}

void Diagnoser::find_throttling() {
    const Ranks held = those(ranks_, [this](const RankUsage& rank) { return is_throttled(rank); });
    if (held.empty()) return;
    const auto share_of = [this](const RankUsage& rank) {
        const Throttling& throttling = *host(rank.host).throttling;
        return std::min(
            1.0, static_cast<double>(throttling.throttled_periods) / static_cast<double>(throttling.periods));
    };
    const double quota = host(held.front()->host).throttling->quota_cpus;
    report("cpu_throttled", held,
           fmt::format("used up the cgroup's quota of {:.3g} CPU{} and {} throttled in {} of its periods; "
                       "raise the CPU limit, or run fewer ranks or threads",
                       quota, quota == 1 ? "" : "s", held.size() == 1 ? "was" : "were",
                       show_percent(mean(held, share_of))));
}

bool Diagnoser::is_contended(const RankUsage& rank) const {
    // The kernel counts time under a spent quota as waiting too.
    const double queued = queued_of(rank) - (is_throttled(rank) ? host(rank.host).throttling->seconds : 0);
    return cpu_of(rank) >= least_work && wall_of(rank) >= least_contended_life &&
           notable_queueing.is_met_by(queued, wall_of(rank)) &&
           notable_rivalry.is_met_by(queued, runnable_of(rank));
}

void Diagnoser::find_contention() {
    std::map<std::string, Ranks> by_explanation;  // hosts that are set up alike give one finding
    for (const auto& [id, ranks] : by_host_) {
        const Ranks contended = those(ranks, [this](const RankUsage& rank) { return is_contended(rank); });
        if (contended.empty()) continue;
        const CpuContention contention(ranks, host(id).cpus);
        std::map<CpuContention::Cause, Ranks> by_cause;
        for (const RankUsage* rank : contended) {
            const CpuContention::Cause cause = contention.cause_for(*rank);
            const bool is_lasting = lasting_rivalry.is_met_by(queued_of(*rank), runnable_of(*rank));
            if (is_lasting || cause != CpuContention::Cause::other_programs) by_cause[cause].push_back(rank);
        }
        for (const auto& [cause, victims] : by_cause) {
            Ranks& alike = by_explanation[contention.explain(cause, victims)];
            alike.insert(alike.end(), victims.begin(), victims.end());
        }
    }
    for (const auto& [explanation, ranks] : by_explanation) {
        report("cpu_contention", ranks,
               fmt::format("waited for a CPU {} of the time: {}",
                           show_percent(total(ranks, queued_of) / total(ranks, runnable_of)), explanation));
    }
}

void Diagnoser::find_disk_wait() {
    const Ranks blocked = those(ranks_, [](const RankUsage& rank) {
        return notable_blocking.is_met_by(blocked_of(rank), wall_of(rank));
    });
    if (blocked.empty()) return;
    report("disk_wait", blocked,
           fmt::format(
               "waited for a disk or file server {} of the time, reading {} and writing {}; "
               "use storage on the host itself, or fewer and larger reads and writes",
               show_percent(total(blocked, blocked_of) / total(blocked, wall_of)),
               show_bytes(total(blocked, [](const RankUsage& rank) { return rank.read.value_or(0); })),
               show_bytes(total(blocked, [](const RankUsage& rank) { return rank.written.value_or(0); }))));
}

void Diagnoser::find_output_stall() {
    const Ranks paused = those(ranks_, [](const RankUsage& rank) {
        return notable_pausing.is_met_by(paused_of(rank), wall_of(rank));
    });
    if (paused.empty()) return;
    report("output_stall", paused,
           fmt::format(
               "waited {} of the time for a slow reader to take {} of output; print less, or try --output-dir",
               show_percent(total(paused, paused_of) / total(paused, wall_of)),
               show_bytes(total(paused, [](const RankUsage& rank) { return rank.output.value_or(0); }))));
}

void Diagnoser::find_imbalance() {
    double longest = 0;
    for (const RankUsage* rank : ranks_) longest = std::max(longest, wall_of(*rank));
    // A rank that failed early says nothing about its share of the work.
    const Ranks peers = those(ranks_, [&](const RankUsage& rank) {
        return rank.wait_status == 0 || wall_of(rank) >= share_that_ran_to_the_end * longest;
    });
    if (peers.size() < 2) return;
    const auto exceeds = [&](double value, double usual) {
        return value >= notable_multiple * usual && notable_excess.is_met_by(value - usual, longest);
    };
    const bool uses_mpi =
        std::any_of(peers.begin(), peers.end(), [](const auto* rank) { return rank->uses_mpi; });

    // Ranks that poll differ in CPU time as soon as some share a CPU, but not in the time that they asked for.
    const double usual_cpu = median(peers, cpu_of);
    const double usual_runnable = median(peers, runnable_of);
    const Ranks busier = those(peers, [&](const RankUsage& rank) {
        return exceeds(cpu_of(rank), usual_cpu) && exceeds(runnable_of(rank), usual_runnable);
    });
    if (!busier.empty()) {
        return report(
            "imbalance", busier,
            fmt::format("used {} of CPU time where the median rank used {}; spread the work more evenly{}",
                        show_seconds(mean(busier, cpu_of)), show_seconds(usual_cpu),
                        uses_mpi ? " (polling in MPI counts as work, unless --wait=sleep)" : ""));
    }
    const double usual_wall = median(peers, wall_of);
    const Ranks slower = those(peers, [&](const RankUsage& rank) {
        return exceeds(unhindered_of(rank), usual_wall) && !is_throttled(rank);
    });
    if (slower.empty()) return;
    report("imbalance", slower,
           fmt::format("ran for {} where the median rank took {}; spread the work more evenly, or see what is "
                       "awaited with iolaus stacks",
                       show_seconds(mean(slower, wall_of)), show_seconds(usual_wall)));
}

}  // namespace

std::vector<Finding> find_problems(const JobUsage& usage) {
    std::map<JobId, Ranks> measured;
    for (const RankUsage& rank : usage.ranks) {
        if (rank.wall) measured[rank.job].push_back(&rank);
    }
    std::vector<Finding> findings;
    for (auto& [job, ranks] : measured) {
        Diagnoser diagnoser(usage, std::move(ranks), findings);
        diagnoser.find_memory_kills();
        diagnoser.find_throttling();
        diagnoser.find_contention();
        diagnoser.find_disk_wait();
        diagnoser.find_output_stall();
        diagnoser.find_imbalance();
    }
    return findings;
}

}  // namespace iolaus::insight
