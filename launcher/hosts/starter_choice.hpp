// Choosing how proxies are started.
#pragma once

#include "tree/start/settings.hpp"

namespace iolaus::planning {

/// The one that -launcher names; else the one that -launcher-exec's `program` is named after; else `native`,
/// which is the scheduler's way, or ssh. Throws Error.
StarterKind choose_starter(const std::string& launcher, std::string_view program, StarterKind native);

}  // namespace iolaus::planning
