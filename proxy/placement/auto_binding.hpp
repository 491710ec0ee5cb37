// -bind-to auto.
#pragma once

#include <optional>

#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

/// Gives each rank CPUs of its own for its threads, or an even share if their number is unknown.
/// Cores with a `held` CPU are not used. Returns nothing if the ranks do not fit.
std::optional<std::vector<RangeSet>> bind_automatically(
    const Topology& topology, const RangeSet& held, const std::vector<std::optional<std::uint32_t>>& threads);

}  // namespace iolaus::placement
