// The parent of a proxy, which ends the ranks if the proxy cannot.
#pragma once

#include "base/children.hpp"
#include "base/job_processes.hpp"

namespace iolaus {

struct GuardianTimes {
    Duration kill_after = default_kill_after;
    Duration host_timeout = std::chrono::seconds(60);
};

class Guardian {
public:
    /// `times` may change later.
    Guardian(EventLoop& loop, Children& children, const GuardianTimes& times);

    void spare_present_children() { processes_.spare_present_children(); }
    /// `done` is called when the proxy has exited and, unless it did so with status 0, the ranks are gone.
    void guard(pid_t proxy, std::function<void(int wait_status)> done);
    /// Does nothing once the proxy has exited.
    void signal_proxy(int number) const;
    /// For a proxy that is stuck: kills it and ends the ranks.
    void kill_proxy();
    pid_t proxy_pid() const { return proxy_; }

private:
    void check();

    Children& children_;
    const GuardianTimes& times_;
    JobProcesses processes_;
    pid_t proxy_ = 0;
    std::optional<int> wait_status_;
    std::function<void(int)> done_;
    Timer stopped_too_long_;
};

/// The life of a process that is only a guardian. It passes signals on, and returns the proxy's exit status.
int run_guardian(pid_t proxy, const GuardianTimes& times);

}  // namespace iolaus
