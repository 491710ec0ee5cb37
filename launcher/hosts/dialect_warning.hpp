// Finds out whether a command line would place its ranks differently under the launcher it was written for.
#pragma once

#include "launcher/options/options.hpp"

namespace iolaus::planning {

/// Plans the job again in `options.alternative_dialect`'s dialect. Returns a warning, or an empty string.
std::string dialect_warning(const Options& options, const Environment& environment, const RankLayout& layout,
                            const std::vector<Host>& hosts, bool has_one_host);

}  // namespace iolaus::planning
