// Tells whether somebody else has signalled the ranks.
//
// A scheduler may signal mpiexec alone, or the proxies too, or every process of a session, cgroup or process
// tree. The sentinel is an idle process placed as a rank is: our child, in a group of its own, and in our
// session if the ranks are.
// So it gets a signal exactly when the ranks do, and then we must not send them a second copy.
#pragma once

#include <deque>

#include "base/connection.hpp"
#include "proxy/service.hpp"

namespace iolaus {

class SignalSentinel {
public:
    SignalSentinel(ProxyCore& core, std::function<void(int number)> on_signal);
    SignalSentinel(const SignalSentinel&) = delete;
    SignalSentinel& operator=(const SignalSentinel&) = delete;

    /// Ranks are about to start. The process is started after a short delay, which very short jobs never reach.
    /// The first job decides for all later ones whether ranks lead sessions, since one sentinel stands for them
    /// all.
    void start_soon(bool ranks_lead_sessions);
    bool ranks_lead_sessions() const { return leads_session_; }
    /// Kills the process. Returns whether it has been reaped.
    bool finish();
    /// The times at which the sentinel got this signal, oldest first.
    std::vector<Clock::time_point> times_of(int number) const;

private:
    void start();
    void note(int number);

    ProxyCore& core_;
    std::function<void(int)> on_signal_;
    std::deque<std::pair<int, Clock::time_point>> recent_;
    pid_t pid_ = 0;
    bool is_wanted_ = false;
    bool leads_session_ = false;
    std::optional<Connection> channel_;
    Timer start_timer_;
};

}  // namespace iolaus
