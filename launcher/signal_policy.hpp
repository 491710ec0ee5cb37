// Distinguishes a new signal from a duplicate. A scheduler may send one signal to mpiexec and every proxy.
#pragma once

#include <map>

#include "base/event_loop.hpp"
#include "base/ranges.hpp"
#include "tree/start/settings.hpp"

namespace iolaus {

/// How long after us the ranks may get the same signal from a scheduler.
Duration time_for_scheduler_signal(StarterKind starter, std::size_t hosts);

class SignalPolicy {
public:
    enum class Action { none, pass_on, kill };

    /// `receiver` is a host, or the_launcher.
    Action judge(int number, HostId receiver, Clock::time_point now);

private:
    struct SignalBurst {
        Clock::time_point began;
        RangeSet receivers;
    };

    std::map<int, SignalBurst> last_bursts_;
};

}  // namespace iolaus
