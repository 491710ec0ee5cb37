// The CPUs that a process may run on.
#pragma once

#include "base/affinity.hpp"

namespace iolaus::placement {

using iolaus::affinity_of;

/// Our own, which the kernel has already cut down to the cpuset and to the CPUs that are online. Throws Error.
RangeSet inherited_mask();

/// "affinity mask" or "cpuset", whichever left only these CPUs; empty where they are all that the host has.
std::string source_of_mask(const RangeSet& mask);

}  // namespace iolaus::placement
