// Finding the GPUs in an hwloc topology.
#pragma once

#include "proxy/placement/hwloc_objects.hpp"

namespace iolaus::placement {

/// Returns the GPUs of one vendor, by number. NVIDIA's come before AMD's, and those before Intel's.
std::vector<Gpu> read_gpus(hwloc_topology_t hwloc);

}  // namespace iolaus::placement
