// -gpus-per-proc and -gpu-subdevs-per-proc.
#pragma once

#include "base/environment.hpp"
#include "proxy/gpu_lists.hpp"
#include "proxy/placement/topology.hpp"
#include "tree/placement_messages.hpp"

namespace iolaus::placement {

struct GpuRequest {
    std::uint32_t per_rank = 0;
    bool counts_tiles = false;
};

/// What decides which GPUs one rank gets.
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

/// Throws Error if the host has no list of the job's GPUs, and some of the `found` ones may be another job's.
void require_own_gpus(const WithheldGpuList& withheld, const std::vector<Gpu>& found);

/// Where devices are too few, ranks share them evenly. `in_use` names those of earlier jobs' ranks.
GpuShares share_gpus(const GpuRequest& request, const std::vector<GpuRank>& ranks,
                     const std::vector<Gpu>& found, const std::vector<std::string>& in_use);

}  // namespace iolaus::placement
