// Rounding without libm.
#pragma once

#include <cstdint>

namespace iolaus {

/// Rounds as llround does. Calling that would make every launch load libm.
constexpr std::int64_t nearest_whole(double value) {
    const auto whole = static_cast<std::int64_t>(value);
    return whole + static_cast<std::int64_t>(2 * (value - static_cast<double>(whole)));
}

}  // namespace iolaus
