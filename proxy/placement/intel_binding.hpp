// Pins a host's ranks as Intel MPI does.
#pragma once

#include "proxy/placement/binding.hpp"

namespace iolaus::placement {

/// `usable` is restricted to the CPUs that the job may use. Throws Error.
Bindings pin_as_intel(const Topology& usable, const IntelPinning& pinning, const BindingTask& task);

}  // namespace iolaus::placement
