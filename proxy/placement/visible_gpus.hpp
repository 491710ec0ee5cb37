// The GPUs that a rank's runtime will see, under the names that it will know them by.
#pragma once

#include "base/environment.hpp"
#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

/// What one rank can be given: a GPU, a tile of one, or a MIG instance.
struct VisibleGpu {
    std::string name;  ///< as it goes into a list: "1", "1.0", a UUID, or "2,3" for a GPU's two tiles
    std::optional<Gpu> gpu;  ///< unset if we cannot tell which GPU the name means
};

struct VisibleGpus {
    std::string source;  ///< where the names came from, for messages
    std::vector<VisibleGpu> devices;
    std::vector<std::string> variables;  ///< Each is set to the names of a rank's devices.
    Environment settings;  ///< These make the runtime number devices as we do.
};

/// The lists to share out among ranks. The first decides; Slurm sets several to the same value.
std::vector<std::string> gpu_list_names(const Environment& environment);

/// Whether there is a list that can be shared out without the topology. Intel's may count tiles.
bool lists_whole_gpus(const Environment& environment);

/// The devices that the environment lists, or else all that the job can open. `found` is hwloc's list.
VisibleGpus find_visible_gpus(const std::vector<Gpu>& found, const Environment& environment, bool by_tile);

/// The GPUs that -bind-to counts, each with its visible tiles, in the order of the environment's list.
std::vector<Gpu> gpus_for_binding(const std::vector<Gpu>& found, const Environment& environment);

}  // namespace iolaus::placement
