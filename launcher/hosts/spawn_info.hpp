// What a command of MPI_Comm_spawn asks for, through its arguments and its info keys.
#pragma once

#include "launcher/hosts/host_list.hpp"
#include "launcher/options/options.hpp"

namespace iolaus::planning {

struct SpawnedBlock {
    AppPlan app;
    std::optional<HostList> hosts;
    std::string soft;
};

/// Relative paths start from the directory of `parent`, the spawning rank's block. Throws Error.
SpawnedBlock read_spawn_command(const SpawnRequest::App& command, const AppPlan& parent,
                                const Options& options);

}  // namespace iolaus::planning
