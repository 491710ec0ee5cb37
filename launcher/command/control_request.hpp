// The iolaus command's end of the control protocol.
#pragma once

#include "base/event_loop.hpp"
#include "launcher/insight/control.hpp"
#include "tree/control/address.hpp"

namespace iolaus::insight {

/// A request that has been sent. Several may be sent before any reply is read.
class ControlRequest {
public:
    /// `timeout` is how long the job may itself wait for its hosts.
    ControlRequest(const control::Address& job, std::string_view request, Duration timeout);

    // These return nothing if the job has ended, and throw Error if it refuses or does not answer.
    std::optional<std::string> text();
    std::optional<JobUsage> usage();
    std::optional<pool::PoolStatus> pool_status();

private:
    template <typename Expected>
    std::optional<Expected> reply();
    std::string read_to_end();

    int pid_;
    Clock::time_point deadline_;
    Fd socket_;
    int error_ = 0;
};

}  // namespace iolaus::insight
