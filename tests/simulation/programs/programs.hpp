// The programs that simulated hosts have, other than ranks.
#pragma once

#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {

/// iolaus-proxy and signal-sentinel.
void install_iolaus(Kernel& kernel);
/// ssh, srun and iolaus-tm.
void install_remote_starters(Kernel& kernel);

/// What mpiexec's main function does, for a thread of a simulated process.
int run_mpiexec(const std::vector<std::string>& arguments);

}  // namespace iolaus::simulation
