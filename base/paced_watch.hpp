// A watch for pipes that carry bulk. Waking up costs far more than moving a line, or a page, so a busy
// pipe is grown, and then left alone until there is about half a pipe to move.
#pragma once

#include <algorithm>

#include "base/event_loop.hpp"

namespace iolaus {

/// What the watches of one kind share.
struct Pace {
    Duration longest_rest{};
    /// A user's pipes share 64 MiB, past which all new ones shrink.
    int pipes_left_to_grow = 0;

    /// The time in which a peer that took `elapsed` for `bytes` gets through half the pipe, within limits.
    /// Zero means: wait for its next move.
    constexpr Duration rest_after(std::size_t bytes, Duration elapsed, std::size_t capacity) const {
        constexpr Duration shortest_rest = std::chrono::microseconds(50);
        // A peer that got through nearly all of the pipe may have been held back, so its rate is unknown.
        if (bytes == 0 || bytes > capacity * 3 / 4 || elapsed > 2 * longest_rest) return Duration::zero();
        const Duration half_way =
            elapsed * static_cast<Duration::rep>(capacity / 2) / static_cast<Duration::rep>(bytes);
        return half_way < shortest_rest ? Duration::zero() : std::min(half_way, longest_rest);
    }
};

/// After a rest, the callback may find that the descriptor is not ready.
class PacedWatch {
public:
    /// The descriptor need not be a pipe, and then counts as one of a single page.
    PacedWatch(EventLoop& loop, int fd, Until condition, Pace& pace, const Callback& callback);
    PacedWatch(const PacedWatch&) = delete;
    PacedWatch& operator=(const PacedWatch&) = delete;
    ~PacedWatch() { close(); }

    void start();
    /// As start(), for an owner that has just moved `bytes`. If it could have moved more, there is no rest.
    void start_after_moving(std::size_t bytes, bool more_waits = false);
    /// Calls back in the next turn of the loop, ready or not.
    void fire_soon() { rest(Duration::zero()); }
    void stop();
    bool active() const { return ready_.active() || rested_.active(); }
    /// The descriptor is about to be closed, so another pipe may grow.
    void close();

private:
    void rest(Duration time);
    void grow_if_busy(std::size_t bytes);

    int fd_;
    Pace& pace_;
    std::size_t capacity_ = 0;  ///< unknown until bytes move
    bool grown_ = false;
    Clock::time_point moved_at_;
    Watch ready_;
    Timer rested_;
};

}  // namespace iolaus
