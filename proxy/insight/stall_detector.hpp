// Decides whether all ranks of a host have been inactive for the whole of --hang-timeout.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "tree/hang_messages.hpp"

namespace iolaus::insight {

class StallDetector {
public:
    using Time = std::chrono::microseconds;

    /// The time between checks. A hang is found within four of these after the timeout.
    static Time period_for(Time timeout) {
        return std::clamp<Time>(timeout / 10, std::chrono::milliseconds(50), std::chrono::seconds(5));
    }

    explicit StallDetector(Time timeout) : timeout_(timeout) {}

    Time period() const { return period_for(timeout_); }

    /// Takes the result of a check, `elapsed` after the one before.
    void observe(Time elapsed, bool any_active, bool any_waiting) {
        // If the check is this late, the proxy was suspended, and probably its ranks too.
        const bool was_suspended =
            elapsed >
            period() + std::clamp<Time>(timeout_ / 2, std::chrono::milliseconds(200), std::chrono::seconds(5));
        if (any_active || was_suspended) {
            quiet_for_ = {};
            first_wait_.reset();
            return;
        }
        if (any_waiting && !is_waiting()) first_wait_ = quiet_for_;
        quiet_for_ += elapsed;
        if (any_waiting) last_wait_ = quiet_for_;
    }

    HostProgress progress() const {
        if (quiet_for_ < timeout_) return HostProgress::active;
        return is_waiting() && quiet_for_ - *first_wait_ >= timeout_ ? HostProgress::waiting
                                                                     : HostProgress::idle;
    }

private:
    /// A loop that sleeps between its tests is not seen by every check.
    bool is_waiting() const { return first_wait_ && quiet_for_ - last_wait_ <= timeout_ * 3 / 4; }

    Time timeout_;
    Time quiet_for_{};
    // Values of quiet_for_.
    std::optional<Time> first_wait_;
    Time last_wait_{};
};

}  // namespace iolaus::insight
