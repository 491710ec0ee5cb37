// -gpus-per-proc and -gpu-subdevs-per-proc.
#pragma once

#include "base/environment.hpp"
#include "proxy/placement/topology.hpp"
#include "tree/placement_messages.hpp"

namespace iolaus::placement {

struct GpuRequest {
    std::uint32_t per_rank = 0;
    bool counts_tiles = false;
};

/// One rank.
struct GpuRank {
    const Environment* environment = nullptr;
    RangeSet cpus;  ///< empty: unbound
};

struct GpuShare {
    std::vector<std::string> devices;
    Environment variables;
};

struct GpuShares {
    std::vector<GpuShare> ranks;
    std::optional<Shortage> shortage;
};

bool lists_visible_gpus(const Environment& environment);

/// Those that the environment lists, in its order; all where it has no list, or one by other names.
std::vector<Gpu> visible_gpus(const std::vector<Gpu>& found, const Environment& environment);

/// Where devices are too few, ranks share them evenly. `in_use` names those of earlier jobs' ranks.
GpuShares share_gpus(const GpuRequest& request, const std::vector<GpuRank>& ranks,
                     const std::vector<Gpu>& found, const std::vector<std::string>& in_use);

}  // namespace iolaus::placement
