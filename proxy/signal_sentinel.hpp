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

    /// The first job decides for all later ones, since one sentinel stands for all their ranks.
    void choose_sessions(bool ranks_lead_sessions) {
        leads_session_ = leads_session_.value_or(ranks_lead_sessions);
    }
    bool ranks_lead_sessions() const { return leads_session_.value_or(false); }
    /// Ranks have begun to run. The process is started after a short delay, unless they have ended by then.
    void start_soon();
    /// Kills the process. Returns whether it has been reaped.
    bool finish();
    /// The times at which the sentinel got this signal, oldest first.
    std::vector<Clock::time_point> times_of(int number) const;

private:
    void start_if_needed();
    void start();
    void note(int number);

    ProxyCore& core_;
    std::function<void(int)> on_signal_;
    std::deque<std::pair<int, Clock::time_point>> recent_;
    pid_t pid_ = 0;
    bool is_wanted_ = false;
    std::optional<bool> leads_session_;
    std::optional<Connection> channel_;
    Timer start_timer_;
};

}  // namespace iolaus
