// Hydra's patterns for labels and file names.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/ranges.hpp"

namespace iolaus {

struct PatternValues {
    RankId rank = 0;  ///< %r
    JobId job = 0;  ///< %g
    HostId proxy = 0;  ///< %p
    std::string host;  ///< %h
    std::string_view stream;  ///< %s: stdout or stderr
    std::chrono::system_clock::time_point launched;  ///< %t is the whole seconds since; %T is the date and time
};

/// Throws Error at a code that is not one of the above, or %%.
std::string expand_pattern(std::string_view pattern, const PatternValues& values);
/// The pattern that expands to this text.
std::string escape_pattern(std::string_view text);

/// Whether a file pattern has a code in its directory part. We then create the directories ourselves.
bool names_directories(std::string_view pattern);

}  // namespace iolaus
