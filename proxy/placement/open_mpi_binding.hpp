// Maps and binds a host's ranks as Open MPI 4 does.
#pragma once

#include "proxy/placement/binding.hpp"

namespace iolaus::placement {

/// `usable` is restricted to the CPUs that the job may use. Throws Error.
Bindings bind_as_open_mpi(const Topology& usable, const PlacementRequest& request, const BindingTask& task);

}  // namespace iolaus::placement
