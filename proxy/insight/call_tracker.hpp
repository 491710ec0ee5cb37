// Distinguishes a thread that is stuck in one call from one that makes the same call again and again.
//
// Their stacks look alike. The exact answer comes from a hardware breakpoint that counts returns from the call.
// Where the kernel forbids one (kernel.perf_event_paranoid above 2, or a container), the caller's registers and
// variables are compared instead, since a loop's counter is usually among them.
#pragma once

#include "base/fd.hpp"
#include "proxy/insight/unwinder.hpp"

namespace iolaus::insight {

class CallTracker {
public:
    explicit CallTracker(pid_t thread) : thread_(thread) {}

    /// Takes a sample: the frame that made the call, or null if the thread is in none.
    /// Returns whether it seems to be the same call as in the sample before.
    bool observe(const UnwoundFrame* caller);
    /// Whether the thread has been in one call from the first sample to the last.
    bool is_stuck() const { return last_state_ && !has_moved_; }

private:
    pid_t thread_;
    std::size_t samples_ = 0;
    std::optional<std::size_t> last_state_;
    bool has_moved_ = false;
    Fd breakpoint_;
};

}  // namespace iolaus::insight
