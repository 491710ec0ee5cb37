// Hydra's model of -bind-to OBJ:n with -map-by OBJ:m, extended to objects of unequal sizes.
#pragma once

#include "proxy/placement/grammar.hpp"

namespace iolaus::placement {

/// The CPUs of each local rank. Each group of map objects takes `ranks_in_a_row` ranks before the next.
/// Throws Error where the host lacks the objects.
std::vector<RangeSet> bind_to_objects(const Topology& topology, const ObjectBinding& rule, std::size_t ranks,
                                      std::uint32_t ranks_in_a_row);

/// Reorders the bindings so that consecutive ranks lie in consecutive objects.
std::vector<RangeSet> assign_round_robin(const Topology& topology, const Objects& objects,
                                         std::vector<RangeSet> bindings);

}  // namespace iolaus::placement
