#include "launcher/hosts/slurm_launch_node.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/slurm.hpp"

namespace iolaus::planning {
namespace {

/// salloc typed inside another job leaves that job's task variables set, so read the task's environment.
bool task_is_of_another_job(const Environment& environment) {
    const auto task = parse_number<std::uint32_t>(environment.get("SLURM_TASK_PID").value_or(""));
    const auto job = environment.get("SLURM_JOB_ID");
    if (!task || !job) return false;
    constexpr std::string_view prefix = "SLURM_JOB_ID=";
    const std::string variables = read_file(fmt::format("/proc/{}/environ", *task)).value_or("");
    for (const std::string_view variable : split(variables, '\0')) {
        if (variable.starts_with(prefix)) return variable.substr(prefix.size()) != *job;
    }
    return false;
}

}  // namespace

std::optional<SlurmLaunchNode> find_slurm_launch_node(const Environment& environment, LaunchHost launch_host) {
    const auto has = [&](std::string_view name) { return filled_variable(environment, name).has_value(); };
    // slurmd sets the first for all that it starts, and salloc sets the second. With neither, the list of
    // nodes was written by hand, and srun may have no job to start a step in.
    if (!has("SLURMD_NODENAME") && !has("SLURM_SUBMIT_HOST")) return std::nullopt;
    if (!has("SLURM_JOB_ID") && !has("SLURM_JOBID")) return std::nullopt;

    HostList nodes;
    try {
        nodes = read_slurm(environment).hosts;
    } catch (const Error&) {
        return std::nullopt;  // The planner reports this, unless the user lists the hosts.
    }
    const bool is_in_step = has("SLURMD_NODENAME") && !task_is_of_another_job(environment);
    launch_host.note_names(nodes);
    for (const HostEntry& node : nodes.entries) {
        if (launch_host.is_called(node.name)) return SlurmLaunchNode{node.name, is_in_step};
    }
    return std::nullopt;
}

}  // namespace iolaus::planning
