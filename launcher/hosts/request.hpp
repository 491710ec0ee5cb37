// The options about hosts, before any file or allocation is read. An empty field was not given.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iolaus {

enum class HostOrder { as_listed, ascending, descending };
/// --rank-by. Each host keeps the number of ranks that mapping gave it.
enum class RankNumbering { as_mapped, by_slot, by_host };
enum class UniverseKind { infinite, system, fixed };

struct HostRequest {
    std::string file;  ///< -f, or HYDRA_HOST_FILE
    std::string list;  ///< -hosts
    std::string resource_manager;  ///< -rmk
    std::string launcher;  ///< -launcher
    bool program_is_remote_shell = false;  ///< plm_rsh_agent named it, so it takes ssh's arguments
    std::vector<std::string> remote_shell_arguments;  ///< plm_rsh_args
    std::optional<std::uint32_t> ranks_per_host;  ///< -ppn
    /// Open MPI's ranks per node are for each host, where Hydra's -ppn is for each entry of the list.
    bool counts_hosts_once = false;
    std::string rank_map;
    std::string rank_file;  ///< Open MPI's
    HostOrder order = HostOrder::as_listed;
    bool round_robin = false;  ///< one rank to each host in turn, while it has slots: --map-by node
    RankNumbering numbering = RankNumbering::as_mapped;
    /// ppr:N:OBJ, for an object within a host: N is PlacementRequest::ranks_per_object.
    std::string ppr_object;
    bool ppr_is_implied = false;  ///< by --use-hwthread-cpus: any list or allocation overrules it
    bool skip_launch_host = false;
    bool fork_locally = true;  ///< HYDRA_LAUNCHER_AUTOFORK
    bool hybrid_hosts = false;
    UniverseKind universe = UniverseKind::infinite;
    std::uint32_t universe_size = 0;
};

}  // namespace iolaus
