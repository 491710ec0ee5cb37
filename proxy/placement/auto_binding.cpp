// The free CPUs are divided into units: whole cores if the job fits, else hardware threads. Each rank takes
// the best units of the least loaded memory domain that can hold it, under one cache if possible.
#include "proxy/placement/auto_binding.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace iolaus::placement {
namespace {

enum class Granularity : std::uint8_t {
    core_per_thread,
    whole_cores,  ///< a rank's threads share cores, but ranks do not
    hwthreads,
};

/// The outermost level comes first. Ranks are spread over memory domains and packed into caches.
constexpr std::array nested_levels = {Level::package, Level::numa, Level::l3, Level::l2};
constexpr std::size_t memory_levels = 2;

struct CpuUnit {
    /// Lower values are used first: a core's first hardware thread, then fast cores, then cores that lie
    /// wholly inside the affinity mask.
    using Preference = std::tuple<std::size_t, std::size_t, bool>;

    RangeSet cpus;
    std::size_t capacity = 1;  ///< how many threads it holds
    Preference preference;
    std::array<std::size_t, nested_levels.size()> domains{};
    bool is_taken = false;
};

using UnitList = std::vector<CpuUnit*>;

std::size_t capacity_of(const UnitList& candidates) {
    return std::accumulate(candidates.begin(), candidates.end(), std::size_t{0},
                           [](std::size_t sum, const CpuUnit* unit) { return sum + unit->capacity; });
}

template <typename List, typename Test>
std::size_t index_of_first(const List& list, Test test) {
    return static_cast<std::size_t>(std::find_if(list.begin(), list.end(), test) - list.begin());
}

/// Returns the units in topology order.
std::vector<CpuUnit> free_units(const Topology& topology, const RangeSet& held, Granularity granularity) {
    std::vector<CpuUnit> units;
    for (const Domain& core : topology.at(Level::core)) {
        if (overlap(core.cpus, held)) continue;
        const std::uint32_t first = core.cpus.front();
        const std::size_t speed_class =
            index_of_first(topology.speed_classes, [&](const RangeSet& cpus) { return cpus.contains(first); });
        CpuUnit unit{.cpus = core.cpus, .preference = {0, speed_class, !core.is_whole}};
        for (std::size_t depth = 0; depth < nested_levels.size(); ++depth) {
            unit.domains[depth] = index_of_first(topology.at(nested_levels[depth]), [&](const Domain& domain) {
                return domain.cpus.contains(first);
            });
        }
        if (granularity == Granularity::whole_cores) unit.capacity = core.cpus.size();
        if (granularity != Granularity::hwthreads) {
            units.push_back(unit);
            continue;
        }
        for (const std::uint32_t cpu : core.cpus.members()) {
            unit.cpus = {cpu};
            units.push_back(unit);
            ++std::get<0>(unit.preference);
        }
    }
    return units;
}

class UnitAssigner {
public:
    explicit UnitAssigner(std::vector<CpuUnit>& units) {
        for (CpuUnit& unit : units) free_.push_back(&unit);
        std::stable_sort(free_.begin(), free_.end(), [](const CpuUnit* one, const CpuUnit* other) {
            return one->preference < other->preference;
        });
    }

    std::size_t capacity() const { return capacity_of(free_); }

    /// Returns nothing if the free units cannot hold the threads.
    UnitList take(std::size_t threads) {
        if (capacity() < threads) return {};
        UnitList candidates = most_preferred(threads);
        for (std::size_t depth = 0; depth < nested_levels.size(); ++depth)
            keep_best_domain(candidates, depth, threads);
        candidates.resize(units_needed(candidates, threads));
        for (CpuUnit* unit : candidates) {
            unit->is_taken = true;
            for (std::size_t depth = 0; depth < memory_levels; ++depth) ++load_[depth][unit->domains[depth]];
        }
        std::erase_if(free_, [](const CpuUnit* unit) { return unit->is_taken; });
        return candidates;
    }

private:
    /// Returns how many units, from the first on, it takes to hold the threads.
    static std::size_t units_needed(const UnitList& candidates, std::size_t threads) {
        std::size_t count = 0;
        for (std::size_t capacity = 0; capacity < threads; ++count) capacity += candidates[count]->capacity;
        return count;
    }

    UnitList most_preferred(std::size_t threads) const {
        const CpuUnit::Preference worst = free_[units_needed(free_, threads) - 1]->preference;
        UnitList candidates = free_;
        std::erase_if(candidates, [&](const CpuUnit* unit) { return unit->preference > worst; });
        return candidates;
    }

    /// Keeps only the units of the best domain that can hold the threads. If none can, all are kept.
    void keep_best_domain(UnitList& candidates, std::size_t depth, std::size_t threads) {
        std::map<std::size_t, std::size_t> capacities;
        for (const CpuUnit* unit : candidates) capacities[unit->domains[depth]] += unit->capacity;
        std::erase_if(capacities, [&](const auto& entry) { return entry.second < threads; });
        if (capacities.empty()) return;
        const auto is_better = [&](const auto& one, const auto& other) {
            if (depth >= memory_levels) return false;  // Any cache will do.
            // Prefer the lower load, then the larger capacity.
            return std::pair(load_[depth][one.first], other.second) <
                   std::pair(load_[depth][other.first], one.second);
        };
        const std::size_t chosen = std::min_element(capacities.begin(), capacities.end(), is_better)->first;
        std::erase_if(candidates, [&](const CpuUnit* unit) { return unit->domains[depth] != chosen; });
    }

    UnitList free_;  ///< the best first
    std::array<std::map<std::size_t, std::size_t>, memory_levels> load_;  ///< units taken
};

using ThreadCounts = std::vector<std::optional<std::uint32_t>>;
/// Ranks with the most threads come first, while a domain can still hold them.
using RanksByThreads = std::map<std::size_t, std::vector<std::size_t>, std::greater<>>;

RanksByThreads group_by_threads(const ThreadCounts& threads, std::size_t capacity) {
    const auto unknown = static_cast<std::size_t>(std::count(threads.begin(), threads.end(), std::nullopt));
    for (const auto& count : threads) capacity -= std::min<std::size_t>(capacity, count.value_or(0));
    const std::size_t even_share = std::max<std::size_t>(1, capacity / std::max<std::size_t>(1, unknown));
    RanksByThreads ranks;
    for (std::size_t rank = 0; rank < threads.size(); ++rank) {
        ranks[threads[rank].value_or(even_share)].push_back(rank);
    }
    return ranks;
}

std::optional<std::vector<RangeSet>> assign_units(std::vector<CpuUnit> units, const ThreadCounts& threads) {
    UnitAssigner assigner(units);
    std::vector<RangeSet> bindings(threads.size());
    for (const auto& [thread_count, ranks] : group_by_threads(threads, assigner.capacity())) {
        std::vector<UnitList> shares;
        while (shares.size() < ranks.size()) {
            shares.push_back(assigner.take(thread_count));
            if (shares.back().empty()) return std::nullopt;
        }
        // Neighbouring ranks communicate most, so they get their units in topology order.
        std::sort(shares.begin(), shares.end());
        for (std::size_t i = 0; i < ranks.size(); ++i) {
            for (const CpuUnit* unit : shares[i]) bindings[ranks[i]].add(unit->cpus);
        }
    }
    return bindings;
}

}  // namespace

std::optional<std::vector<RangeSet>> bind_automatically(const Topology& topology, const RangeSet& held,
                                                        const ThreadCounts& threads) {
    for (const Granularity granularity :
         {Granularity::core_per_thread, Granularity::whole_cores, Granularity::hwthreads}) {
        if (auto bindings = assign_units(free_units(topology, held, granularity), threads)) return bindings;
    }
    return std::nullopt;
}

}  // namespace iolaus::placement
