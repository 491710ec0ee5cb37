// How many packages, cores or caches this host has, for ppr:N:OBJ. Nothing else in mpiexec needs hwloc.
#pragma once

#include <cstdint>
#include <string>

namespace iolaus::planning {

/// Loads hwloc and the topology. `within_mask` leaves out objects whose CPUs this process may not use.
/// Throws Error, also where there is no such object.
std::uint32_t count_objects(const std::string& object, bool within_mask);

}  // namespace iolaus::planning
