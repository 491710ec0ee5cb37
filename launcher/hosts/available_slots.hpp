// Finds the slots in the host lists, the host file or the allocation, and applies options such as -ppn.
#pragma once

#include "launcher/hosts/allocation.hpp"
#include "launcher/hosts/host_directory.hpp"
#include "launcher/options/options.hpp"

namespace iolaus::planning {

struct AvailableSlots {
    Slots common;  ///< for blocks and spawns that name no hosts
    std::vector<std::optional<Slots>> of_blocks;
    std::uint64_t universe = 0;  ///< the common slots before -ppn
    bool is_default = false;  ///< nothing named a host or gave it slots
    std::optional<std::uint32_t> default_ranks;  ///< the scheduler's, where it is not simply every slot

    std::uint32_t assumed_cores = 0;  ///< of each other host, if its slots depend on that

    std::uint64_t allocated_tasks = 0;
    std::optional<std::uint32_t> cpus_per_task;
    std::map<std::string, std::uint32_t> slurm_components;
    std::vector<std::string> warnings;

    const Slots& for_block(std::size_t block) const { return of_blocks[block] ? *of_blocks[block] : common; }
};

/// Enters every host in `directory`. `scheduler` may be null. Throws Error.
AvailableSlots find_available_slots(const Options& options, const Environment& environment,
                                    const Scheduler* scheduler, StarterKind starter, HostDirectory& directory);

}  // namespace iolaus::planning
