// How long to leave a busy source alone. Waking up costs far more than moving a line, or a page.
#pragma once

#include <algorithm>

#include "base/event_loop.hpp"

namespace iolaus {

/// The time in which a writer that took `since_last_read` for `bytes` fills half its pipe, within limits.
/// Zero means: wait for its next write.
constexpr Duration rest_after_reading(std::size_t bytes, Duration since_last_read, std::size_t capacity) {
    constexpr Duration longest = std::chrono::milliseconds(4);
    constexpr Duration shortest = std::chrono::microseconds(50);
    // A pipe that was found nearly full may have held its writer back, and so says nothing of its rate.
    if (bytes == 0 || bytes > capacity * 3 / 4 || since_last_read > 2 * longest) return Duration::zero();
    const Duration half_full =
        since_last_read * static_cast<Duration::rep>(capacity / 2) / static_cast<Duration::rep>(bytes);
    return half_full < shortest ? Duration::zero() : std::min(half_full, longest);
}

}  // namespace iolaus
