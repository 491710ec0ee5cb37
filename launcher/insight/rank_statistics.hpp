// Helpers for the rules behind the findings. The rules count an unknown figure as zero.
#pragma once

#include <algorithm>
#include <vector>

#include "launcher/insight/findings.hpp"

namespace iolaus::insight {

/// Ranks of one MPI world.
using Ranks = std::vector<const RankUsage*>;

/// Every rule asks for both a least number of seconds and a share of the whole, so that neither the
/// start-up of a short job nor the noise of a long one is reported.
struct Threshold {
    double seconds;
    double share;

    bool is_met_by(double time, double whole) const { return time >= std::max(seconds, share * whole); }
};

/// A rank that used fewer seconds of CPU time than this cannot have been slowed for lack of it.
constexpr double least_work = 0.05;

inline double wall_of(const RankUsage& rank) {
    return rank.wall.value_or(0);
}
inline double cpu_of(const RankUsage& rank) {
    return rank.cpu.value_or(0);
}
inline double queued_of(const RankUsage& rank) {
    return rank.cpu_wait.value_or(0);
}
inline double runnable_of(const RankUsage& rank) {
    return cpu_of(rank) + queued_of(rank);
}
inline double paused_of(const RankUsage& rank) {
    return rank.paused.value_or(0);
}
/// Delay accounting misses waits for a file server, which samples see.
inline double blocked_of(const RankUsage& rank) {
    return std::min(wall_of(rank), std::max(rank.disk_wait.value_or(0), rank.blocked.value_or(0)));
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

/// It rounds down, so that the median of two ranks is the lesser value.
template <typename Measure>
double quantile(const Ranks& ranks, double share, Measure measure) {
    std::vector<double> values;
    for (const RankUsage* rank : ranks) values.push_back(measure(*rank));
    std::sort(values.begin(), values.end());
    return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

template <typename Measure>
double median(const Ranks& ranks, Measure measure) {
    return quantile(ranks, 0.5, measure);
}

template <typename Measure>
double maximum(const Ranks& ranks, Measure measure) {
    return quantile(ranks, 1, measure);
}

template <typename Condition>
Ranks those(const Ranks& ranks, Condition holds) {
    Ranks chosen;
    for (const RankUsage* rank : ranks) {
        if (holds(*rank)) chosen.push_back(rank);
    }
    return chosen;
}

inline RangeSet rank_ids(const Ranks& ranks) {
    RangeSet ids;
    for (const RankUsage* rank : ranks) ids.add(rank->rank);
    return ids;
}

/// Whether its cgroup's CPU quota slowed the rank.
bool is_throttled(const JobUsage& usage, const RankUsage& rank);

/// Its message names the ranks and their hosts, and goes on with `predicate`.
Finding make_finding(const JobUsage& usage, std::string_view kind, const Ranks& ranks,
                     const std::string& predicate);

}  // namespace iolaus::insight
