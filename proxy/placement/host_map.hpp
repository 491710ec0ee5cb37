// What --dry-run shows of one host, before it is drawn.
#pragma once

#include "proxy/placement/oversubscription.hpp"

namespace iolaus::placement {

/// `claimed` are the CPUs that other launches hold.
HostMap map_host(const Topology& host, const CpuRequest& cpu_request, const RangeSet& usable,
                 const RangeSet& claimed);

}  // namespace iolaus::placement
