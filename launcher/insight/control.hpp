// The protocol between the iolaus command and mpiexec, over a control socket (tree/control/address.hpp).
// The command sends one line, "VERSION REQUEST [ARGUMENT]", and gets one ControlReply.
#pragma once

#include <chrono>

#include "launcher/insight/job_usage.hpp"
#include "launcher/pool/pool_status.hpp"

namespace iolaus::insight {

/// It stays the first alternative, so that every version can tell another that they differ.
struct Refusal {
    std::string reason;
    IOLAUS_FIELDS(reason)
};

/// The text is for the command's stdout.
using ControlReply = std::variant<Refusal, std::string, JobUsage, pool::PoolStatus>;

// How long mpiexec waits for its hosts before it replies with what it has.
constexpr std::chrono::seconds usage_timeout(3);
constexpr std::chrono::seconds wait_mode_timeout(10);
constexpr std::chrono::seconds stacks_timeout(20);

}  // namespace iolaus::insight
