// Changing, while a job runs, what its ranks do as they wait.
#pragma once

#include "tree/envelope.hpp"
#include "tree/plan.hpp"

namespace iolaus {

/// From mpiexec to all hosts.
struct SetWaitMode {
    WaitMode mode = WaitMode::spin;
    std::uint32_t request = 0;
    IOLAUS_FIELDS(mode, request)
};

/// Each host's answer.
struct WaitModeSet {
    std::uint32_t request = 0;
    IOLAUS_FIELDS(request)
};

using WaitMessage = std::variant<SetWaitMode, WaitModeSet>;
template <>
inline constexpr std::optional<Topic> topic_of<WaitMessage> = Topic::wait;

}  // namespace iolaus
