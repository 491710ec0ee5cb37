// iolaus top: the live view.
#pragma once

#include "base/event_loop.hpp"
#include "tree/control/address.hpp"

namespace iolaus::insight {

struct TopSettings {
    Duration interval = std::chrono::seconds(1);
    /// Views to show. By default: on a terminal until the job ends or the user quits; elsewhere one.
    std::optional<std::uint32_t> count;
};

/// Returns the exit status.
int run_top(const control::Address& job, const TopSettings& settings);

}  // namespace iolaus::insight
