// Finding this user's jobs on this host, and asking them.
#pragma once

#include "base/event_loop.hpp"
#include "launcher/insight/control.hpp"

namespace iolaus::insight {

/// All of them, or only the one with this pid. Throws Error where that one does not exist.
std::vector<ControlAddress> find_jobs(std::optional<int> pid);
/// Throws Error unless there is exactly one.
ControlAddress find_one_job(std::optional<int> pid);

/// A request on its way. Several may be sent before any reply is read.
class ControlRequest {
public:
    /// `timeout` is how long the job may itself wait for its hosts.
    ControlRequest(const ControlAddress& job, std::string_view request, Duration timeout);

    // Nothing where the job has ended. These throw Error where it refuses or stays silent.
    std::optional<std::string> text();
    std::optional<JobUsage> usage();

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
