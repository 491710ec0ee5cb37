// Another launcher's mpiexec knows nothing of a pool, and would put its ranks on CPUs that are taken.
#pragma once

#include "base/environment.hpp"

namespace iolaus::pool {

/// PATH, changed if need be so that `mpiexec`, `mpirun` and `mpiexec.hydra` are ours. It finds all other
/// programs as before.
std::string path_with_our_mpiexec(const Environment& environment);

}  // namespace iolaus::pool
