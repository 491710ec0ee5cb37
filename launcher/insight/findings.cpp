// docs/troubleshooting.md states the thresholds of these rules.
#include "launcher/insight/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "launcher/insight/cpu_contention.hpp"
#include "launcher/insight/imbalance.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {
namespace {

// Shares of the rank's wall time.
constexpr Threshold notable_throttling{0.25, 0.1};
constexpr Threshold notable_queueing{0.2, 0.2};
constexpr Threshold notable_blocking{0.5, 0.3};
constexpr Threshold notable_start{10, 0.2};
constexpr Threshold notable_pausing{0.5, 0.2};
// Shares of its runnable time. Every host has daemons that run briefly; another busy program takes half a CPU.
constexpr Threshold notable_contention{0.2, 0.25};
constexpr Threshold lasting_contention{0.4, 0.35};

/// In seconds. A rank that ends sooner competes mainly with the start-up of its neighbours.
constexpr double least_contended_life = 0.4;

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
    void find_slow_start();
    void find_output_stall();
    void find_waiting();

private:
    const HostUsage& host(HostId id) const { return usage_.hosts.at(id); }
    bool is_contended(const RankUsage& rank) const;
    void report(std::string_view kind, const Ranks& ranks, const std::string& predicate) {
        findings_.push_back(make_finding(usage_, kind, ranks, predicate));
    }

    const JobUsage& usage_;
    Ranks ranks_;
    std::map<HostId, Ranks> by_host_;
    std::vector<Finding>& findings_;
};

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

void Diagnoser::find_throttling() {
    const Ranks held = those(ranks_, [this](const RankUsage& rank) { return is_throttled(usage_, rank); });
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
    // The kernel also counts the time for which a cgroup's quota throttled the rank as waiting for a CPU.
    const double queued =
        queued_of(rank) - (is_throttled(usage_, rank) ? host(rank.host).throttling->seconds : 0);
    return cpu_of(rank) >= least_work && wall_of(rank) >= least_contended_life &&
           notable_queueing.is_met_by(queued, wall_of(rank)) &&
           notable_contention.is_met_by(queued, runnable_of(rank));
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
            const bool is_lasting = lasting_contention.is_met_by(queued_of(*rank), runnable_of(*rank));
            if (is_lasting || cause != CpuContention::Cause::other_programs) by_cause[cause].push_back(rank);
        }
        for (const auto& [cause, affected] : by_cause) {
            Ranks& alike = by_explanation[contention.explain(cause, affected, usage_.options)];
            alike.insert(alike.end(), affected.begin(), affected.end());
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
               "work on the host's own disk with --stage, --stage-in and --stage-out, "
               "or make fewer and larger reads and writes",
               show_percent(total(blocked, blocked_of) / total(blocked, wall_of)),
               show_bytes(total(blocked, [](const RankUsage& rank) { return rank.read.value_or(0); })),
               show_bytes(total(blocked, [](const RankUsage& rank) { return rank.written.value_or(0); }))));
}

void Diagnoser::find_slow_start() {
    const auto start_of = [](const RankUsage& rank) { return rank.init.value_or(0); };
    const Ranks slow = those(
        ranks_, [&](const RankUsage& rank) { return notable_start.is_met_by(start_of(rank), wall_of(rank)); });
    if (slow.empty()) return;
    report(
        "slow_start", slow,
        fmt::format("took {} to get through MPI_Init; if the program or its input is read from a shared file "
                    "system, try --stage and --stage-in",
                    show_seconds(mean(slow, start_of))));
}

void Diagnoser::find_output_stall() {
    const Ranks paused = those(ranks_, [](const RankUsage& rank) {
        return notable_pausing.is_met_by(paused_of(rank), wall_of(rank));
    });
    if (paused.empty()) return;
    report("output_stall", paused,
           fmt::format("waited {} of the time for a slow reader to take {} of output; print less{}",
                       show_percent(total(paused, paused_of) / total(paused, wall_of)),
                       show_bytes(total(paused, [](const RankUsage& rank) { return rank.output.value_or(0); })),
                       usage_.options.has_output_directory ? "" : ", or try --output-dir"));
}

void Diagnoser::find_waiting() {
    if (!usage_.hangs.empty()) return;  // the hang explains why ranks waited
    if (auto finding = find_imbalance(usage_, ranks_)) findings_.push_back(std::move(*finding));
    if (auto finding = find_polling(usage_, ranks_)) findings_.push_back(std::move(*finding));
}

}  // namespace

bool is_throttled(const JobUsage& usage, const RankUsage& rank) {
    const auto& throttling = usage.hosts.at(rank.host).throttling;
    if (!throttling || cpu_of(rank) < least_work) return false;
    const bool is_frequent =
        throttling->throttled_periods >= std::max<std::uint64_t>(3, throttling->periods / 5);
    return is_frequent && notable_throttling.is_met_by(throttling->seconds, wall_of(rank));
}

Finding make_finding(const JobUsage& usage, std::string_view kind, const Ranks& ranks,
                     const std::string& predicate) {
    Finding finding{.kind = kind, .job = ranks.front()->job, .ranks = rank_ids(ranks)};
    RangeSet hosts;
    for (const RankUsage* rank : ranks) hosts.add(rank->host);
    finding.message = fmt::format("{} on {} {}", name_job_ranks(finding.job, finding.ranks),
                                  usage.name_hosts(hosts), predicate);
    return finding;
}

std::vector<Finding> find_problems(const JobUsage& usage) {
    std::map<JobId, Ranks> measured;
    for (const RankUsage& rank : usage.ranks) {
        if (rank.wall) measured[rank.job].push_back(&rank);
    }
    std::vector<Finding> findings;
    for (const HangExplanation& hang : usage.hangs) {
        findings.push_back({.kind = "hang",
                            .job = hang.job,
                            .ranks = hang.suspects,
                            .message = "the job hung: " + hang.cause});
    }
    for (auto& [job, ranks] : measured) {
        Diagnoser diagnoser(usage, std::move(ranks), findings);
        diagnoser.find_memory_kills();
        diagnoser.find_throttling();
        diagnoser.find_contention();
        diagnoser.find_disk_wait();
        diagnoser.find_slow_start();
        diagnoser.find_output_stall();
        diagnoser.find_waiting();
    }
    return findings;
}

}  // namespace iolaus::insight
