// A limit of --host-timeout on a step that a hung file system could hold up for ever.
#pragma once

#include "proxy/service.hpp"
#include "tree/link_policy.hpp"

namespace iolaus {

/// It counts short timer ticks, so time in which the whole job is suspended is left out.
class StallTimer {
public:
    /// `on_stall` gets the end of a sentence that begins "... took".
    StallTimer(ProxyCore& core, std::function<void(const std::string&)> on_stall)
        : timeout_(core.settings().host_timeout),
          on_stall_(std::move(on_stall)),
          timer_(core.loop(), [this] { tick(); }) {}

    /// Restarts the timer. So does `made_progress`, which is called at each tick, by returning true.
    void start(std::function<bool()> made_progress = {}) {
        made_progress_ = std::move(made_progress);
        periods_ = 0;
        timer_.start(timeout_ / beats_per_timeout);
    }
    void stop() { timer_.stop(); }

private:
    void tick() {
        periods_ = made_progress_ && made_progress_() ? 0 : periods_ + 1;
        if (periods_ < beats_per_timeout) return timer_.start(timeout_ / beats_per_timeout);
        on_stall_(fmt::format("more than {:g} s (--host-timeout); a file system may hang",
                              std::chrono::duration<double>(timeout_).count()));
    }

    Duration timeout_;
    std::function<void(const std::string&)> on_stall_;
    std::function<bool()> made_progress_;
    int periods_ = 0;
    Timer timer_;
};

}  // namespace iolaus
