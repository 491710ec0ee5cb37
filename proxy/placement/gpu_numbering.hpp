// Finds which of a host's GPUs a runtime such as CUDA means by a number or a UUID.
#pragma once

#include <optional>

#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

/// A runtime counts from 0 over the GPUs that it can open. Slurm's ConstrainDevices, PBS's cgroup hook and
/// containers hide the others. `slurm_gpus` has the job's GPUs by their real numbers, and `listed` has the
/// entries of the rank's list; either may be empty.
std::vector<Gpu> number_as_runtime_does(const std::vector<Gpu>& found,
                                        const std::vector<std::string>& slurm_gpus,
                                        const std::vector<std::string>& listed);

/// The named GPUs, numbered from 0. The result ends at the first name that is unknown.
std::vector<Gpu> select_gpus(const std::vector<Gpu>& gpus, const std::vector<std::string>& names);

/// `name` is a number, a tile such as "1.0", or a UUID, which may be cut short.
std::optional<Gpu> find_gpu(const std::vector<Gpu>& gpus, std::string_view name);

// Level Zero's flat modes count tiles through all GPUs.
std::optional<Gpu> find_gpu_of_tile(const std::vector<Gpu>& gpus, std::string_view tile_number);
std::uint32_t first_tile_of(const std::vector<Gpu>& gpus, const Gpu& gpu);

}  // namespace iolaus::placement
