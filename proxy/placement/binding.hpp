// The CPUs of each rank, as a pure function of the topology and the request.
#pragma once

#include "proxy/placement/grammar.hpp"
#include "tree/placement_request.hpp"

namespace iolaus::placement {

/// Which overlaps between bindings the user must have meant.
enum class Sharing : std::uint8_t {
    none,  ///< ranks were to have cores of their own
    equal_sets,  ///< ranks may have a socket or a listed set in common, but not just a part of it
    any,
};

struct BindingTask {
    BindingRule rule;
    std::vector<RankId> ranks;
    std::vector<std::optional<std::uint32_t>> threads;  ///< of each rank, where known
    bool is_spawned = false;
    RangeSet usable;
    RangeSet busy;  ///< with the bound ranks of earlier jobs
    RangeSet claimed;  ///< by other launches
};

struct Bindings {
    std::vector<RangeSet> cpus;  ///< of each rank; empty: unbound
    Sharing sharing = Sharing::any;
    bool holds_cpus = true;  ///< against other launches; not so for sockets and the like
    std::vector<std::string> notices;
};

/// The CPUs of `mask` that --cpu-set leaves. Throws Error.
RangeSet usable_cpus(const Topology& host, const RangeSet& mask, const PlacementRequest& request);

/// Throws Error.
Bindings bind_ranks(const Topology& host, const PlacementRequest& request, const BindingTask& task);

/// "CPU 3", "CPUs 0-2,5".
std::string name_cpus(const RangeSet& cpus);

}  // namespace iolaus::placement
