// How an mpiexec, or another pool, gets slots from the pool that it runs in.
#pragma once

#include "launcher/service.hpp"

namespace iolaus::pool {

bool is_in_pool(const Environment& environment);

// Outside a pool, these return the options as they are. Inside one they block until the pool grants slots, and
// return options that use just those. Call them before Children is made, so that the root proxy inherits the
// connection and our affinity. They throw Error.
Options with_job_slots(Options options, const Environment& environment, const Callback& before_waiting);
Options with_pool_slots(Options options, const Environment& environment, const std::string& title);

/// Ends the launch when its pool says so, or goes away. It takes over the connection.
std::unique_ptr<LauncherService> watch_lease(LauncherCore& core);

}  // namespace iolaus::pool
