// A watch for pipes that carry much data. A wake-up costs far more than moving a line or a page. So a busy pipe
// is enlarged, and after each transfer we pause until there is about half a pipe to move.
#pragma once

#include <algorithm>

#include "base/event_loop.hpp"

namespace iolaus {

/// The limits that a group of watches shares.
struct Pace {
    Duration longest_pause{};
    /// Linux gives a user's pipes 64 MiB in all. Past that, each new pipe gets the minimum size.
    int pipes_left_to_grow = 0;

    /// How long to pause after the peer took `elapsed` for `bytes`: the time it needs for half the pipe at that
    /// rate, within limits. Zero means no pause.
    constexpr Duration pause_after(std::size_t bytes, Duration elapsed, std::size_t capacity) const {
        constexpr Duration shortest_pause = std::chrono::microseconds(50);
        // A peer that moved nearly a whole pipe may have been blocked, so its rate is unknown.
        if (bytes == 0 || bytes > capacity * 3 / 4 || elapsed > 2 * longest_pause) return Duration::zero();
        const Duration half_way =
            elapsed * static_cast<Duration::rep>(capacity / 2) / static_cast<Duration::rep>(bytes);
        return half_way < shortest_pause ? Duration::zero() : std::min(half_way, longest_pause);
    }
};

/// After a pause, the callback may find that the descriptor is not ready.
class PacedWatch {
public:
    /// The descriptor need not be a pipe, and then counts as one of a single page.
    PacedWatch(EventLoop& loop, int fd, Until condition, Pace& pace, const Callback& callback);
    PacedWatch(const PacedWatch&) = delete;
    PacedWatch& operator=(const PacedWatch&) = delete;
    ~PacedWatch() { close(); }

    void start();
    /// As start(), for an owner that has just moved `bytes`. If it could have moved more, there is no pause.
    void start_after_moving(std::size_t bytes, bool more_waits = false);
    /// Calls back in the next turn of the loop, ready or not.
    void fire_soon() { pause(Duration::zero()); }
    void stop();
    bool active() const { return ready_.active() || pause_timer_.active(); }
    /// Call this before closing the descriptor, so that another pipe may be enlarged in its place.
    void close();

private:
    void pause(Duration time);
    void grow_if_busy(std::size_t bytes);

    int fd_;
    Pace& pace_;
    std::size_t capacity_ = 0;  ///< unknown until bytes move
    bool grown_ = false;
    Clock::time_point moved_at_;
    Watch ready_;
    Timer pause_timer_;
};

}  // namespace iolaus
