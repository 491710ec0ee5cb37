// Changing, while a job runs, what its ranks do as they wait.
#pragma once

#include "tree/envelope.hpp"
#include "tree/plan.hpp"

namespace iolaus {

inline bool needs_library(WaitMode mode) {
    return mode == WaitMode::yield || mode == WaitMode::sleep;
}

/// Whether a job's ranks get the preloaded library, without which their mode cannot change.
inline bool preloads_library(const TreeSettings& tree, const JobSettings& job) {
    return needs_library(job.wait) || job.hang_timeout || tree.sample_usage;
}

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

/// From a host to mpiexec: an option that needs the library cannot take effect in a rank that uses MPI.
struct WaitModeMissed {
    RankId rank = 0;
    std::string option;  ///< as in "--wait=sleep"
    std::string cause;  ///< with its remedy
    IOLAUS_FIELDS(rank, option, cause)
};

using WaitMessage = std::variant<SetWaitMode, WaitModeSet, WaitModeMissed>;
template <>
inline constexpr std::optional<Topic> topic_of<WaitMessage> = Topic::wait;

}  // namespace iolaus
