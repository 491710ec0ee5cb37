// Counting the parts of this host, for ppr:N:OBJ and -soft. Nothing else in mpiexec needs hwloc.
#pragma once

#include <cstdint>
#include <string>

namespace iolaus::planning {

/// Loads hwloc and the topology. `within_mask` leaves out objects whose CPUs this process may not use.
/// Throws Error, also where there is no such object.
std::uint32_t count_objects(const std::string& object, bool within_mask);

/// The CPUs that this process may use. It loads nothing.
std::uint32_t usable_cpu_count();

}  // namespace iolaus::planning
