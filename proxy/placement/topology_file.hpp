// The host's topology for ranks, so that they need not each probe the machine.
// For the main thread only.
#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/ranges.hpp"

namespace iolaus {

/// Finding the devices takes long, so this begins it on a thread, while the ranks load their libraries.
void prefetch_topology();
/// The path of an hwloc XML export, with all I/O devices, which the first call writes to the scratch directory.
/// Returns nothing if that fails; ranks then probe the machine themselves.
std::optional<std::string> topology_file(ScratchDirectory& scratch);
/// The CPUs in the form of PMIx's locality string, such as "SK0:L30:L20-1:CR0-1:HT0-3:NM0".
std::string locality_of(const RangeSet& cpus);

}  // namespace iolaus
