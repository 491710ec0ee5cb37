// Topologies to place ranks on.
#pragma once

#include <cstdlib>

#include "base/text.hpp"
#include "proxy/placement/discovery.hpp"

namespace iolaus::placement {

inline Topology described_by(const char* variable, const std::string& value) {
    setenv(variable, value.c_str(), 1);
    Topology topology = Discovery(Detail::devices).topology();
    unsetenv(variable);
    return topology;
}

inline Topology synthetic(const std::string& description) {
    return described_by("HWLOC_SYNTHETIC", description);
}

/// Four efficiency cores (CPUs 0-3), then two performance cores with two threads each.
inline Topology hybrid_host() {
    return described_by("HWLOC_XMLFILE", IOLAUS_TEST_DATA "/topologies/hybrid.xml");
}

/// CPUs 0-3 with GPUs 2 and 3 and Ethernet; CPUs 4-7 with GPUs 0 and 1 and InfiniBand.
inline Topology gpu_host() {
    return described_by("HWLOC_XMLFILE", IOLAUS_TEST_DATA "/topologies/gpus.xml");
}

inline RangeSet cpus(std::string_view list) {
    return RangeSet::parse(list).value();
}

}  // namespace iolaus::placement
