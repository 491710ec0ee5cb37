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

/// Counted in our own beats, not by the clock, so time in which we were stopped too is not held against a peer.
class MissedHeartbeats {
public:
    /// Call it at each beat. Returns whether to give the peer up.
    bool is_too_long(bool heard, bool connected) {
        beats_ = heard ? 0 : beats_ + 1;
        return beats_ >= beats_per_timeout - (connected ? 1 : 0);
    }

    IOLAUS_FIELDS(beats_)

private:
    int beats_ = 0;
};

/// Notices when this proxy has itself been stopped for so long that its children may have given it up.
class SelfStallDetector {
public:
    using Time = std::chrono::nanoseconds;

    void note_beat(Time now, Time timeout) {
        if (is_overdue(now, timeout)) back_at_ = now;
        last_beat_ = now;
    }
    /// Whether a child that is lost just now is lost through no fault of its own.
    bool explains_loss(Time now, Time timeout) const {
        return is_overdue(now, timeout) || (back_at_ && now - *back_at_ < timeout / beats_per_timeout);
    }

private:
    bool is_overdue(Time now, Time timeout) const { return last_beat_ && now - *last_beat_ > timeout * 2 / 3; }

    std::optional<Time> last_beat_;
    std::optional<Time> back_at_;
};

}  // namespace iolaus
