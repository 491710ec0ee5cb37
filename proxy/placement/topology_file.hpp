// The host's topology for ranks, so that they need not each probe the machine.
// For the main thread only.
#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/ranges.hpp"

namespace iolaus {

/// An hwloc XML export in the scratch directory, made on the first call. Nothing where that fails.
std::optional<std::string> topology_file(ScratchFolder& scratch);
/// The CPUs in the form of PMIx's locality string, such as "SK0:L30:L20-1:CR0-1:HT0-3:NM0".
std::string locality_of(const RangeSet& cpus);

}  // namespace iolaus
