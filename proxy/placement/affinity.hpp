// The CPUs that a process may run on.
#pragma once

#include "base/affinity.hpp"

namespace iolaus::placement {

/// Returns our mask, which the kernel has already limited to the cpuset's online CPUs. Throws Error.
RangeSet inherited_mask();

/// Returns "affinity mask" or "cpuset", whichever restricts us to `mask`; empty if it has all the host's CPUs.
std::string source_of_mask(const RangeSet& mask);

}  // namespace iolaus::placement
