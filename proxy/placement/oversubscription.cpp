#include "proxy/placement/oversubscription.hpp"

#include <algorithm>

namespace iolaus::placement {
namespace {

/// Gives each thread a CPU of its own, moving earlier threads aside where that helps: a bipartite matching.
class Seating {
public:
    /// The CPUs that are too few for the rank and its rivals; empty where all its threads have a seat.
    RangeSet seat(const RangeSet& cpus, std::uint32_t threads) {
        for (std::uint32_t thread = 0; thread < threads; ++thread) {
            RangeSet tried;
            if (!seat_one(cpus, tried)) return tried;
        }
        return {};
    }

private:
    bool seat_one(const RangeSet& cpus, RangeSet& tried) {
        if (const RangeSet vacant = without(cpus, taken_); !vacant.empty()) {
            taken_.add(vacant.front());
            sitters_[vacant.front()] = &cpus;
            return true;
        }
        const RangeSet untried = without(cpus, tried);
        tried.add(untried);
        for (const std::uint32_t cpu : untried.members()) {
            if (!seat_one(*sitters_[cpu], tried)) continue;
            sitters_[cpu] = &cpus;
            return true;
        }
        return false;
    }

    RangeSet taken_;
    std::map<std::uint32_t, const RangeSet*> sitters_;  ///< for each CPU, where else its thread may run
};

std::uint64_t total_threads(const std::vector<Load>& ranks) {
    std::uint64_t total = 0;
    for (const Load& rank : ranks) total += rank.threads.count;
    return total;
}

/// The CPUs that this job's bindings share without the user having meant it.
RangeSet overlapping_cpus(const Demand& demand) {
    RangeSet bound;
    RangeSet twice;
    std::vector<const RangeSet*> pools;
    const auto add = [&](const RangeSet& cpus) {
        const auto is_same = [&](const RangeSet* pool) { return *pool == cpus; };
        if (demand.sharing == Sharing::equal_sets && std::any_of(pools.begin(), pools.end(), is_same)) return;
        pools.push_back(&cpus);
        twice.add(bound.intersection(cpus));
        bound.add(cpus);
    };
    for (const Load& rank : demand.earlier) add(rank.cpus);
    twice = {};  // what earlier jobs share among themselves is not this job's doing
    for (const Load& rank : demand.ranks) add(rank.cpus);
    return twice;
}

template <typename Test>
Excess with_ranks(Excess excess, const Demand& demand, Test is_involved) {
    for (const Load& rank : demand.ranks) {
        if (is_involved(rank)) ++excess.ranks[rank.threads];
    }
    for (const Load& rank : demand.earlier) {
        if (!is_involved(rank)) continue;
        ++excess.earlier_ranks;
        excess.earlier_threads += rank.threads.count;
    }
    return excess;
}

std::optional<Excess> find_host_excess(const Demand& demand, const Supply& supply) {
    Excess excess{.limit = Excess::Limit::cpus, .supply = static_cast<double>(supply.cpus.size())};
    if (supply.quota && *supply.quota < excess.supply)
        excess = {.limit = Excess::Limit::quota, .supply = *supply.quota};
    const auto threads = static_cast<double>(total_threads(demand.ranks) + total_threads(demand.earlier));
    // A lone thread competes with nobody, however small the quota.
    if (threads <= std::max(excess.supply, 1.0)) return std::nullopt;
    return with_ranks(excess, demand, [](const Load& /*rank*/) { return true; });
}

std::optional<Excess> find_binding_excess(const Demand& demand, const RangeSet& usable) {
    if (const RangeSet cpus = crowded_cpus(demand, usable); !cpus.empty()) {
        return with_ranks(
            {Excess::Limit::binding, static_cast<double>(cpus.size()), cpus}, demand,
            [&](const Load& rank) { return !rank.cpus.empty() && without(rank.cpus, cpus).empty(); });
    }
    if (demand.sharing == Sharing::any) return std::nullopt;
    const RangeSet cpus = overlapping_cpus(demand);
    if (cpus.empty()) return std::nullopt;
    return with_ranks({Excess::Limit::overlap, static_cast<double>(cpus.size()), cpus}, demand,
                      [&](const Load& rank) { return overlap(rank.cpus, cpus); });
}

}  // namespace

std::optional<Excess> find_excess(const Demand& demand, const Supply& supply) {
    if (auto excess = find_host_excess(demand, supply)) return excess;
    const auto is_bound = [](const Load& rank) { return !rank.cpus.empty(); };
    if (std::none_of(demand.ranks.begin(), demand.ranks.end(), is_bound)) return std::nullopt;
    return find_binding_excess(demand, supply.cpus);
}

RangeSet crowded_cpus(const Demand& demand, const RangeSet& usable) {
    Seating seating;
    const auto cpus_of = [&](const Load& rank) -> const RangeSet& {
        return rank.cpus.empty() ? usable : rank.cpus;
    };
    for (const Load& rank : demand.earlier) seating.seat(cpus_of(rank), rank.threads.count);
    RangeSet crowded;
    for (const Load& rank : demand.ranks) {
        if (!without(cpus_of(rank), crowded).empty())
            crowded.add(seating.seat(cpus_of(rank), rank.threads.count));
    }
    return crowded;
}

}  // namespace iolaus::placement
