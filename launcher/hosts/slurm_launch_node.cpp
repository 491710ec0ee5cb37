#include "launcher/hosts/slurm_launch_node.hpp"

#include "base/error.hpp"
#include "launcher/hosts/slurm.hpp"

namespace iolaus::planning {

std::optional<SlurmLaunchNode> find_slurm_launch_node(const Environment& environment, LaunchHost launch_host) {
    const auto has = [&](std::string_view name) { return filled_variable(environment, name).has_value(); };
    // slurmd sets the first for all that it starts, and salloc sets the second. With neither, the list of
    // nodes was written by hand, and srun may have no job to start a step in.
    const bool is_in_step = has("SLURMD_NODENAME");
    if (!is_in_step && !has("SLURM_SUBMIT_HOST")) return std::nullopt;
    if (!has("SLURM_JOB_ID") && !has("SLURM_JOBID")) return std::nullopt;

    HostList nodes;
    try {
        nodes = read_slurm(environment).hosts;
    } catch (const Error&) {
        return std::nullopt;  // The planner reports this, unless the user lists the hosts.
    }
    launch_host.survey(nodes);
    for (const HostEntry& node : nodes.entries) {
        if (launch_host.is_called(node.name)) return SlurmLaunchNode{node.name, is_in_step};
    }
    return std::nullopt;
}

}  // namespace iolaus::planning
