// The HOST OPTIONS of `iolaus pool` and `iolaus tasks`: those of mpiexec that name hosts and say how to reach
// them.
#pragma once

#include <span>

#include "launcher/options/options.hpp"

namespace iolaus::pool {

/// If `words` begin with a host option, moves it and its values to `taken`, and returns true.
bool take_host_option(std::span<const std::string>& words, std::vector<std::string>& taken);

/// Variables and option files count as they do for mpiexec. The tree is flat unless a fan-out is given, since
/// the jobs of all hosts below a lost one are lost with it. Throws Error.
Options parse_host_options(std::vector<std::string> words, Environment environment);

struct PoolHosts {
    /// By HostId. The first is this host, which need not have slots.
    std::vector<Host> hosts;
    /// By HostId. A host that was given no count has nothing here, and gives its CPUs.
    std::vector<std::optional<std::uint32_t>> slots;
    bool is_default = false;  ///< No option or allocation named a host.
    TreeSettings settings;
    JobPlan plan;  ///< of a job on every slot
    std::vector<std::string> warnings;
};

/// Reads the host list or the allocation. Throws Error.
PoolHosts find_pool_hosts(Options options, const Environment& environment);

}  // namespace iolaus::pool
