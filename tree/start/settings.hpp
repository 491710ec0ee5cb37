// How proxies are started on other hosts.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "tree/start/resource_limits.hpp"

namespace iolaus {

enum class StarterKind : std::uint8_t { ssh, rsh, fork, slurm, pbs, lsf, sge, manual };

/// The slots that a launch holds in a pool, which then starts its proxies.
struct PoolLease {
    std::string token;
    std::uint64_t id = 0;
    StarterKind starter = StarterKind::ssh;  ///< how the pool reached its hosts, which decides their variables
    /// The descriptor of mpiexec's connection. The root proxy inherits it, so the lease outlasts local ranks.
    int connection = -1;
    std::map<std::string, Environment> gpu_lists;  ///< by host name
    IOLAUS_FIELDS(token, id, starter, connection, gpu_lists)
};

struct StarterSettings {
    StarterKind kind = StarterKind::ssh;
    std::string program;  ///< -launcher-exec; empty: the kind's own
    std::vector<std::string> extra_arguments;
    std::string proxy_program;  ///< a path, or with -hybrid-hosts a name to find through PATH
    bool forward_x11 = false;
    bool offers_tcp = false;  ///< --links tcp
    std::string interface;  ///< -iface
    std::string launch_host_address;  ///< -localhost
    std::uint16_t lowest_port = 0;  ///< 0: any port
    std::uint16_t highest_port = 0;
    std::uint32_t connect_attempts = 10;  ///< HYDRA_PROXY_RETRY_COUNT
    /// In a heterogeneous Slurm job, the component of each host that is not in component 0.
    std::map<std::string, std::uint32_t> slurm_components;
    ResourceLimits limits;  ///< mpiexec's
    std::optional<PoolLease> pool;

    IOLAUS_FIELDS(kind, program, extra_arguments, proxy_program, forward_x11, offers_tcp, interface,
                  launch_host_address, lowest_port, highest_port, connect_attempts, slurm_components, limits,
                  pool)
};

}  // namespace iolaus
