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

/// How a launcher turns host names into slots. The defaults are Hydra's.
struct SlotRules {
    bool default_host_has_cores = false;  ///< with no hosts given, this host has a slot for each core
    bool bare_lines_have_cores = false;  ///< so has a host that a file names once, without a count
    bool all_hosts_have_cores = false;  ///< so has every listed host, whatever its count
    bool blocks_take_one_slot = false;  ///< but in a job of several blocks, every such host has one slot
    bool gathers_hosts = false;  ///< each host is one entry, and the launch host comes first
    bool lists_keep_own_slots = false;  ///< a -host list takes no slots from a host file
    bool spreads_excess =
        false;  ///< ranks beyond the slots are shared evenly, and a host's ranks stay consecutive
};

struct HostRequest {
    SlotRules rules;
    std::optional<std::string> file_text;  ///< if the file has been read already, which a pipe allows only once
    bool file_yields_to_allocation = false;  ///< it is Open MPI's default host file, which may also be empty
    bool file_is_exact = false;  ///< its lines and counts hold as they are, whatever the rules
    bool counts_hwthreads = false;  ///< they stand in for the cores of `rules`
    std::string default_slots;  ///< orte_set_default_slots: a number or an object, in place of those cores
    std::uint32_t cores_per_rank = 0;  ///< PE=N: a host takes no more ranks than it has cores for

    std::string file;  ///< -f, or HYDRA_HOST_FILE
    std::string list;  ///< -hosts
    std::string resource_manager;  ///< -rmk
    std::string launcher;  ///< -launcher
    bool program_is_remote_shell = false;  ///< plm_rsh_agent named it, so it takes ssh's arguments
    std::vector<std::string> remote_shell_arguments;  ///< plm_rsh_args
    std::vector<std::string> srun_arguments;  ///< plm_slurm_args
    std::optional<std::uint32_t> ranks_per_host;  ///< -ppn
    /// Open MPI's ranks per node are for each host, where Hydra's -ppn is for each entry of the list.
    bool counts_hosts_once = false;
    std::string rank_map;
    std::string rank_file;  ///< Open MPI's
    HostOrder order = HostOrder::as_listed;
    bool round_robin = false;  ///< one rank to each host in turn, while it has slots: --map-by node
    RankNumbering numbering = RankNumbering::as_mapped;
    std::string numbering_object;  ///< --rank-by OBJECT:SPAN: in its turn, a host numbers one rank for each
    /// ppr:N:OBJ, for an object within a host: N is PlacementRequest::ranks_per_object.
    std::string ppr_object;
    std::string span_object;  ///< OBJECT:SPAN: the objects of all hosts share the ranks evenly
    bool ppr_implies_binding = true;  ///< to that object
    bool ppr_is_implied = false;  ///< by --use-hwthread-cpus: any list or allocation overrules it
    bool skip_launch_host = false;
    bool fork_locally = true;  ///< HYDRA_LAUNCHER_AUTOFORK
    bool hybrid_hosts = false;
    UniverseKind universe = UniverseKind::infinite;
    std::uint32_t universe_size = 0;

    bool sets_slots() const { return ranks_per_host || !ppr_object.empty(); }
};

/// What decides how the ranks of one block are spread over its hosts.
struct BlockMapping {
    HostRequest request;
    std::uint32_t ranks_per_object = 0;  ///< of `request.ppr_object`
};

}  // namespace iolaus
