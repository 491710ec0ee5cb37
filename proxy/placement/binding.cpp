#include "proxy/placement/binding.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "proxy/placement/auto_binding.hpp"
#include "proxy/placement/intel_binding.hpp"
#include "proxy/placement/object_binding.hpp"
#include "proxy/placement/open_mpi_binding.hpp"
#include "proxy/placement/slots.hpp"

namespace iolaus::placement {
namespace {

Level slot_unit(const PlacementRequest& request) {
    return request.hwthreads_as_cpus ? Level::hwthread : Level::core;
}

/// Returns `wanted`. Throws Error unless all of it is usable.
const RangeSet& require_usable(const RangeSet& wanted, const RangeSet& usable, RankId rank) {
    if (!without(wanted, usable).empty()) {
        fail("cannot bind rank {} to {}: the job may use only {}", rank, name_cpus(wanted), name_cpus(usable));
    }
    return wanted;
}

/// Returns the usable CPUs of `wanted`. Throws Error if one of its cores has none.
RangeSet usable_part(const Topology& host, Level unit, const RangeSet& wanted, const RangeSet& usable,
                     const std::string& source) {
    RangeSet part = wanted.intersection(usable);
    if (host.numbers_of(unit, part) != host.numbers_of(unit, wanted)) {
        fail("{}: cannot bind to {}: the job may use only {}", source, name_cpus(wanted), name_cpus(usable));
    }
    return part;
}

/// Visits a BindingRule.
class RuleBinder {
public:
    RuleBinder(const Topology& host, const PlacementRequest& request, const BindingTask& task)
        : usable_(host.restricted_to(task.usable)), request_(request), task_(task) {}

    Bindings operator()(const NoBinding& /*rule*/) const {
        return {.cpus = std::vector<RangeSet>(task_.ranks.size()), .holds_cpus = false};
    }

    Bindings operator()(const AutoBinding& /*rule*/) const {
        RangeSet held = task_.busy;
        held.add(task_.claimed);
        const auto cpus = bind_automatically(usable_, held, task_.threads);
        Bindings bindings = cpus ? Bindings{*cpus, Sharing::none} : (*this)(NoBinding{});
        if (!cpus) {
            bindings.notices.push_back(
                fmt::format("-bind-to auto found no room{}, so the ranks are not bound",
                            overlap(held, usable_.cpus) ? " beside the cores that other jobs hold" : ""));
        } else if (!request_.map_by.empty()) {
            bindings.notices.emplace_back("-bind-to auto does its own mapping, so -map-by has no effect");
        }
        return bindings;
    }

    Bindings operator()(const RoundRobinBinding& /*rule*/) const {
        std::vector<std::uint32_t> cpus = usable_.cpus.members();
        std::stable_partition(cpus.begin(), cpus.end(),
                              [&](std::uint32_t cpu) { return !task_.busy.contains(cpu); });
        Bindings bindings{.sharing = Sharing::none};
        for (std::size_t rank = 0; rank < task_.ranks.size(); ++rank) {
            bindings.cpus.push_back({cpus[rank % cpus.size()]});
        }
        return bindings;
    }

    Bindings operator()(const UserBinding& rule) const {
        Bindings bindings{std::vector<RangeSet>(task_.ranks.size()), Sharing::equal_sets};
        std::size_t rank = 0;
        for (const UserBinding::Entry& entry : rule.entries) {
            if (overlap(entry.cpus, task_.busy)) continue;
            for (std::uint32_t repeat = 0; repeat < entry.repeats && rank < task_.ranks.size();
                 ++repeat, ++rank) {
                bindings.cpus[rank] = require_usable(entry.cpus, usable_.cpus, task_.ranks[rank]);
            }
        }
        return bindings;
    }

    Bindings operator()(const ObjectBinding& rule) const {
        Bindings bindings{.cpus = bind_within(usable_, rule),
                          .sharing = sharing_of(rule),
                          .holds_cpus = rule.bind.is(Level::core) || rule.bind.is(Level::hwthread)};
        if (overlap(task_.busy, usable_.cpus)) move_off_busy_cores(rule, bindings.cpus);
        if (!request_.rank_by.empty()) {
            bindings.cpus =
                assign_round_robin(usable_, parse_objects("--rank-by", request_.rank_by), bindings.cpus);
        }
        return bindings;
    }

private:
    std::vector<RangeSet> bind_within(const Topology& topology, const ObjectBinding& rule) const {
        return bind_to_objects(topology, rule, task_.ranks.size(), request_.ranks_per_object);
    }

    Sharing sharing_of(const ObjectBinding& rule) const {
        if (rule.bind.is_device()) return Sharing::any;
        if (rule.bind.is(Level::hwthread)) return Sharing::none;
        const bool fills_cores =
            rule.map.is(Level::hwthread) || (rule.map.is(Level::core) && request_.ranks_per_object > 1);
        return rule.bind.is(Level::core) && !fills_cores ? Sharing::none : Sharing::equal_sets;
    }

    void move_off_busy_cores(const ObjectBinding& rule, std::vector<RangeSet>& cpus) const {
        try {
            cpus = bind_within(usable_.restricted_to(without(usable_.cpus, task_.busy)), rule);
        } catch (const Error&) {
            // Too few CPUs are free. The ranks share CPUs, which the oversubscription check reports.
            return;
        }
    }

    Topology usable_;
    const PlacementRequest& request_;
    const BindingTask& task_;
};

/// PALS gives each rank the next CPUs by their OS numbers, so a core's second thread is usually used last.
Bindings bind_by_depth(const std::vector<std::uint32_t>& depths, const BindingTask& task) {
    const RangeSet idle = without(task.usable, task.busy);
    const std::vector<std::uint32_t> cpus = (idle.empty() ? task.usable : idle).members();
    Bindings bindings{.sharing = Sharing::none};
    std::size_t next = 0;
    for (const std::uint32_t app : task.apps) {
        const std::size_t depth = depths[task.is_spawned || app >= depths.size() ? 0 : app];
        RangeSet& own = bindings.cpus.emplace_back();
        for (std::size_t i = 0; i < std::min(depth, cpus.size()); ++i) own.add(cpus[next++ % cpus.size()]);
    }
    return bindings;
}

Bindings bind_by_dialect(const Topology& host, const PlacementRequest& request, const BindingTask& task) {
    if (!request.depths.empty()) return bind_by_depth(request.depths, task);
    const Topology usable = host.restricted_to(task.usable);
    return request.intel ? pin_as_intel(usable, *request.intel, task) : bind_as_open_mpi(usable, request, task);
}

void apply_rank_file(const Topology& host, const PlacementRequest& request, const BindingTask& task,
                     Bindings& bindings) {
    for (std::size_t index = 0; index < task.ranks.size(); ++index) {
        const auto slots = request.rank_slots.find(task.ranks[index]);
        if (slots == request.rank_slots.end()) continue;
        const std::string source = fmt::format("rank {} slot={}", slots->first, slots->second);
        const RangeSet wanted = cpus_of_slots(host, slots->second, slot_unit(request), source);
        bindings.cpus[index] = usable_part(host, slot_unit(request), wanted, task.usable, source);
        bindings.sharing = Sharing::equal_sets;
        bindings.holds_cpus = true;
    }
}

}  // namespace

RangeSet usable_cpus(const Topology& host, const RangeSet& mask, const PlacementRequest& request) {
    RangeSet usable = host.cpus.intersection(mask);
    if (usable.empty()) fail("hwloc sees {}, but the affinity mask is {}", name_cpus(host.cpus), mask.text());
    if (request.cpu_set.empty()) return usable;
    const std::string source = "--cpu-set " + request.cpu_set;
    const RangeSet wanted = cpus_of_slots(host, request.cpu_set, slot_unit(request), source);
    return usable_part(host, slot_unit(request), wanted, usable, source);
}

bool has_dialect_binding(const PlacementRequest& request) {
    return request.bind_to.empty() && (!request.open_mpi.empty() || request.intel || !request.depths.empty());
}

Bindings bind_ranks(const Topology& host, const PlacementRequest& request, const BindingTask& task) {
    Bindings bindings = task.follows_dialect ? bind_by_dialect(host, request, task)
                                             : std::visit(RuleBinder(host, request, task), task.rule);
    if (!task.is_spawned) apply_rank_file(host, request, task, bindings);
    if (!request.cpu_set.empty())
        std::replace(bindings.cpus.begin(), bindings.cpus.end(), RangeSet(), task.usable);
    return bindings;
}

std::string name_cpus(const RangeSet& cpus) {
    return (cpus.size() == 1 ? "CPU " : "CPUs ") + cpus.text();
}

}  // namespace iolaus::placement
