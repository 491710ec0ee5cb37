// Making ranks load one of our libraries through LD_PRELOAD.
#pragma once

#include "base/files.hpp"
#include "proxy/wait/yield_settings.hpp"
#include "tree/plan.hpp"

namespace iolaus {

/// The path by which LD_PRELOAD can name the library, which may be a link or copy in `scratch`. Throws Error.
std::string preloadable_library(std::string_view name, const JobPlan& plan, ScratchDirectory& scratch);

}  // namespace iolaus
