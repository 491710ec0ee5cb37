// How much a child may send, and how long a peer may be silent.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>

#include "base/wire.hpp"

namespace iolaus {

/// Each child's credit in a lane of output: the children share 4 MiB.
constexpr std::size_t window_for(std::size_t children) {
    return std::clamp<std::size_t>((4 << 20) / std::max<std::size_t>(children, 1), 16 << 10, 2 << 20);
}

constexpr int beats_per_timeout = 6;

/// Counts our own heartbeats instead of reading a clock, so time in which we were suspended too is left out.
class MissedHeartbeats {
public:
    /// Call it at each heartbeat. Returns true if the peer must be declared lost.
    bool is_too_long(bool heard, bool connected) {
        beats_ = heard ? 0 : beats_ + 1;
        return beats_ >= beats_per_timeout - (connected ? 1 : 0);
    }

    IOLAUS_FIELDS(beats_)

private:
    int beats_ = 0;
};

/// Detects that this proxy was itself stopped for so long that its children may have declared it lost.
class SelfStallDetector {
public:
    using Time = std::chrono::nanoseconds;

    void note_beat(Time now, Time timeout) {
        if (is_overdue(now, timeout)) back_at_ = now;
        last_beat_ = now;
    }
    /// Whether such a stall of ours explains the loss of a child at this moment.
    bool explains_loss(Time now, Time timeout) const {
        return is_overdue(now, timeout) || (back_at_ && now - *back_at_ < timeout / beats_per_timeout);
    }

private:
    bool is_overdue(Time now, Time timeout) const { return last_beat_ && now - *last_beat_ > timeout * 2 / 3; }

    std::optional<Time> last_beat_;
    std::optional<Time> back_at_;
};

}  // namespace iolaus
