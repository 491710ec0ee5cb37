// A limit of --host-timeout on a step that a hung file system could hold up for ever.
#pragma once

#include <fmt/core.h>

#include <utility>

#include "base/event_loop.hpp"
#include "tree/link_policy.hpp"

namespace iolaus {

/// It counts short timer ticks, so time in which the whole job is suspended is left out.
class StallTimer {
public:
    using Counter = std::function<std::uint64_t()>;

    /// `progress`, if given, is read at each tick, and a change restarts the timer.
    StallTimer(EventLoop& loop, Duration host_timeout, Callback on_stall, Counter progress = {})
        : timeout_(host_timeout),
          on_stall_(std::move(on_stall)),
          progress_(std::move(progress)),
          timer_(loop, [this] { tick(); }) {}

    void start() {
        ticks_ = 0;
        timer_.start(timeout_ / beats_per_timeout);
    }
    void stop() { timer_.stop(); }
    /// For a step that waits for other hosts: waits one tick more, so that a silent host is reported as lost.
    void outlast_heartbeats() { most_ticks_ = beats_per_timeout + 1; }

    /// "60 s (--host-timeout); a file system may hang".
    std::string limit_text() const {
        return fmt::format("{:g} s (--host-timeout); a file system may hang",
                           std::chrono::duration<double>(timeout_).count());
    }

private:
    void tick() {
        const std::uint64_t count = progress_ ? progress_() : 0;
        ticks_ = std::exchange(last_count_, count) == count ? ticks_ + 1 : 0;
        ticks_ < most_ticks_ ? timer_.start(timeout_ / beats_per_timeout) : on_stall_();
    }

    Duration timeout_;
    Callback on_stall_;
    Counter progress_;
    std::uint64_t last_count_ = 0;
    int ticks_ = 0;
    int most_ticks_ = beats_per_timeout;
    Timer timer_;
};

}  // namespace iolaus
