#include "proxy/placement/oversubscription.hpp"

#include <algorithm>

namespace iolaus::placement {
namespace {

/// A bipartite matching of threads to CPUs. An earlier thread moves to another CPU if that frees one.
class CpuMatching {
public:
    /// Returns the empty set if each thread gets a CPU, and otherwise the CPUs that have too many threads.
    RangeSet match(const RangeSet& cpus, std::uint32_t threads) {
        for (std::uint32_t thread = 0; thread < threads; ++thread) {
            RangeSet tried;
            if (!match_one(cpus, tried)) return tried;
        }
        return {};
    }

private:
    bool match_one(const RangeSet& cpus, RangeSet& tried) {
        if (const RangeSet free_cpus = without(cpus, taken_); !free_cpus.empty()) {
            taken_.add(free_cpus.front());
            allowed_cpus_of_occupant_[free_cpus.front()] = &cpus;
            return true;
        }
        const RangeSet untried = without(cpus, tried);
        tried.add(untried);
        for (const std::uint32_t cpu : untried.members()) {
            if (!match_one(*allowed_cpus_of_occupant_[cpu], tried)) continue;
            allowed_cpus_of_occupant_[cpu] = &cpus;
            return true;
        }
        return false;
    }

    RangeSet taken_;
    std::map<std::uint32_t, const RangeSet*> allowed_cpus_of_occupant_;  ///< by CPU
};

std::uint64_t total_threads(const std::vector<Load>& ranks) {
    std::uint64_t total = 0;
    for (const Load& rank : ranks) total += rank.threads.count;
    return total;
}

/// Returns the CPUs on which this job's bindings overlap unintentionally.
RangeSet overlapping_cpus(const CpuRequest& cpu_request) {
    RangeSet bound;
    RangeSet shared;
    std::vector<const RangeSet*> distinct_sets;
    const auto add = [&](const RangeSet& cpus) {
        const auto is_same = [&](const RangeSet* other) { return *other == cpus; };
        if (cpu_request.sharing == Sharing::equal_sets &&
            std::any_of(distinct_sets.begin(), distinct_sets.end(), is_same))
            return;
        distinct_sets.push_back(&cpus);
        shared.add(bound.intersection(cpus));
        bound.add(cpus);
    };
    for (const Load& rank : cpu_request.earlier) add(rank.cpus);
    shared = {};  // Overlaps among earlier jobs are not reported again.
    for (const Load& rank : cpu_request.ranks) add(rank.cpus);
    return shared;
}

template <typename Test>
Oversubscription with_ranks(Oversubscription oversubscription, const CpuRequest& cpu_request,
                            Test is_involved) {
    for (const Load& rank : cpu_request.ranks) {
        if (is_involved(rank)) ++oversubscription.ranks[rank.threads];
    }
    for (const Load& rank : cpu_request.earlier) {
        if (!is_involved(rank)) continue;
        ++oversubscription.earlier_ranks;
        oversubscription.earlier_threads += rank.threads.count;
    }
    return oversubscription;
}

std::optional<Oversubscription> find_on_host(const CpuRequest& cpu_request, const CpuCapacity& capacity) {
    Oversubscription oversubscription{.limit = Oversubscription::Limit::cpus,
                                      .capacity = static_cast<double>(capacity.cpus.size())};
    if (capacity.quota && *capacity.quota < oversubscription.capacity)
        oversubscription = {.limit = Oversubscription::Limit::quota, .capacity = *capacity.quota};
    const auto threads =
        static_cast<double>(total_threads(cpu_request.ranks) + total_threads(cpu_request.earlier));
    // A single thread is never oversubscribed, however small the quota.
    if (threads <= std::max(oversubscription.capacity, 1.0)) return std::nullopt;
    return with_ranks(oversubscription, cpu_request, [](const Load& /*rank*/) { return true; });
}

std::optional<Oversubscription> find_in_bindings(const CpuRequest& cpu_request, const RangeSet& usable) {
    if (const RangeSet cpus = overloaded_cpus(cpu_request, usable); !cpus.empty()) {
        return with_ranks(
            {Oversubscription::Limit::binding, static_cast<double>(cpus.size()), cpus}, cpu_request,
            [&](const Load& rank) { return !rank.cpus.empty() && without(rank.cpus, cpus).empty(); });
    }
    if (cpu_request.sharing == Sharing::any) return std::nullopt;
    const RangeSet cpus = overlapping_cpus(cpu_request);
    if (cpus.empty()) return std::nullopt;
    return with_ranks({Oversubscription::Limit::overlap, static_cast<double>(cpus.size()), cpus}, cpu_request,
                      [&](const Load& rank) { return overlap(rank.cpus, cpus); });
}

}  // namespace

std::optional<Oversubscription> find_oversubscription(const CpuRequest& cpu_request,
                                                      const CpuCapacity& capacity) {
    if (auto oversubscription = find_on_host(cpu_request, capacity)) return oversubscription;
    const auto is_bound = [](const Load& rank) { return !rank.cpus.empty(); };
    if (std::none_of(cpu_request.ranks.begin(), cpu_request.ranks.end(), is_bound)) return std::nullopt;
    return find_in_bindings(cpu_request, capacity.cpus);
}

RangeSet overloaded_cpus(const CpuRequest& cpu_request, const RangeSet& usable) {
    CpuMatching matching;
    const auto cpus_of = [&](const Load& rank) -> const RangeSet& {
        return rank.cpus.empty() ? usable : rank.cpus;
    };
    for (const Load& rank : cpu_request.earlier) matching.match(cpus_of(rank), rank.threads.count);
    RangeSet overloaded;
    for (const Load& rank : cpu_request.ranks) {
        if (!without(cpus_of(rank), overloaded).empty())
            overloaded.add(matching.match(cpus_of(rank), rank.threads.count));
    }
    return overloaded;
}

}  // namespace iolaus::placement
