// -bind-to auto.
#pragma once

#include <optional>

#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

/// CPUs of their own for ranks with these numbers of threads; an unknown number gets an even share.
/// Cores with a `held` CPU are left alone. Nothing where there is no room.
std::optional<std::vector<RangeSet>> bind_automatically(
    const Topology& topology, const RangeSet& held, const std::vector<std::optional<std::uint32_t>>& threads);

}  // namespace iolaus::placement
