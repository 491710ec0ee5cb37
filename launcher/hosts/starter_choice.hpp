// Choosing how proxies are started.
#pragma once

#include "launcher/hosts/request.hpp"
#include "tree/start/settings.hpp"

namespace iolaus::planning {

/// Fills in the kind and the proxy's path. `native` is the scheduler's way, or ssh. Throws Error.
StarterSettings choose_starter(StarterSettings settings, const HostRequest& request, StarterKind native);

}  // namespace iolaus::planning
