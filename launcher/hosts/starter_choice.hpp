// Choosing how proxies are started.
#pragma once

#include "launcher/hosts/request.hpp"
#include "tree/start/settings.hpp"

namespace iolaus::planning {

/// The one that -launcher names; else the one that -launcher-exec's `program` is named after; else `native`,
/// which is the scheduler's way, or ssh. Throws Error.
StarterKind choose_starter(const HostRequest& request, std::string_view program, StarterKind native);

/// Leaves in `starter.extra_arguments` those that are meant for the program of `starter.kind`.
void settle_extra_arguments(StarterSettings& starter, const HostRequest& request);

}  // namespace iolaus::planning
