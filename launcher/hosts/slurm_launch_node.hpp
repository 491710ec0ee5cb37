// Whether the ranks of the launch host run in the step that srun starts, or directly under mpiexec.
#pragma once

#include "base/environment.hpp"
#include "launcher/hosts/launch_host.hpp"

namespace iolaus::planning {

/// The launch host as a node of the Slurm job.
struct SlurmLaunchNode {
    std::string name;  ///< as Slurm spells it
    /// Whether mpiexec runs in a step (batch, interactive or srun's), and so has the job's CPUs and GPUs.
    /// The command of salloc does not.
    bool is_in_step = false;
};

/// Nothing where the launch host is not one of the job's nodes.
std::optional<SlurmLaunchNode> find_slurm_launch_node(const Environment& environment, LaunchHost launch_host);

}  // namespace iolaus::planning
