// Open MPI's lists of logical cores, in --cpu-set and in rank files.
#pragma once

#include <string_view>

#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

/// The CPUs of "0-3,8", or with a package of "1:0-2" or "0:*;1:0". The numbers count objects of `unit`.
/// Throws Error, with `source` at the front of its text.
RangeSet cpus_of_slots(const Topology& host, std::string_view slots, Level unit, const std::string& source);

}  // namespace iolaus::placement
