// The command line and the environment of the srun that starts all proxies.
#pragma once

#include "tree/start/commands.hpp"

namespace iolaus::start {

/// One srun for all `hosts`, across the components of a heterogeneous job. With `assumes_gpus`, the step
/// asks for GPUs although no variable shows that the job did.
Words srun_command(const StarterSettings& settings, const std::vector<std::string>& hosts, const Words& proxy,
                   const Environment& environment, bool assumes_gpus = false);

/// Without the variables that would shrink, bind or divert the step.
Environment srun_environment(const Environment& ours);

/// Whether Slurm gave GPUs to the step that mpiexec runs in. No variable shows --gres or --exclusive.
bool launch_host_has_slurm_gpus(const Environment& environment);

}  // namespace iolaus::start
