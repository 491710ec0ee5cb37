// The CPUs of each rank, as a pure function of the topology and the request.
#pragma once

#include "proxy/placement/grammar.hpp"
#include "tree/placement_request.hpp"

namespace iolaus::placement {

/// Which overlaps between bindings are intended, and so are not reported.
enum class Sharing : std::uint8_t {
    none,  ///< each rank should have its own cores
    equal_sets,  ///< ranks may have a socket or a listed set in common, but not just a part of it
    any,
};

struct BindingTask {
    BindingRule rule;
    std::vector<RankId> ranks;
    std::vector<std::optional<std::uint32_t>> threads;  ///< of each rank, where known
    std::vector<std::uint32_t> apps;  ///< the block of each rank
    std::uint32_t job_size = 0;
    bool follows_dialect = false;  ///< the request's dialect binding applies in place of `rule`
    bool is_spawned = false;
    RangeSet usable;
    RangeSet busy;  ///< CPUs that running ranks of this launch are bound to
    RangeSet claimed;  ///< CPUs that other launches hold
};

struct Bindings {
    std::vector<RangeSet> cpus;  ///< of each rank; empty: unbound
    Sharing sharing = Sharing::any;
    bool holds_cpus = true;  ///< whether to claim the CPUs; a binding to a socket or cache does not
    std::vector<std::string> notices;
};

/// Returns the CPUs of `mask` that --cpu-set allows. Throws Error.
RangeSet usable_cpus(const Topology& host, const RangeSet& mask, const PlacementRequest& request);

/// Whether the request binds by the rules of Open MPI, Intel MPI or PALS.
bool has_dialect_binding(const PlacementRequest& request);

/// Throws Error.
Bindings bind_ranks(const Topology& host, const PlacementRequest& request, const BindingTask& task);

/// "CPU 3", "CPUs 0-2,5".
std::string name_cpus(const RangeSet& cpus);

}  // namespace iolaus::placement
