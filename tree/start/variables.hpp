// Variables that describe one host, whichever way its proxy is started.
#pragma once

#include "base/environment.hpp"

namespace iolaus {

/// Whether the variable lists the GPUs, or other accelerators, that a process may use.
bool is_gpu_list(std::string_view name);

/// Whether the variable holds the name of the host that `environment` comes from.
bool is_host_name(std::string_view name, const Environment& environment);

/// srun, qrsh and blaunch copy their environment to the hosts that they start proxies on. They are given
/// this one, so that a GPU list or host name that a proxy finds was set for its own host.
Environment without_host_variables(const Environment& environment);

}  // namespace iolaus
