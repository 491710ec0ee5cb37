// What a starter tells its proxy.
#pragma once

#include <deque>

#include "tree/start/starter.hpp"

namespace iolaus::start {

/// Hands events on in a later turn of the loop, so that the proxy may answer with any call to the starter.
class StarterEventQueue {
public:
    StarterEventQueue(EventLoop& loop, StarterEvents& events);

    void connected(HostId child, Channel channel);
    void failed(HostId host, std::string reason);
    /// The host cannot be started from here, but perhaps from the root.
    void refer_to_root(HostId host, std::string reason);
    void announce(std::string text);
    void warn(std::string text);

    void withdraw(HostId host);
    void withdraw_all() { queue_.clear(); }

private:
    struct Report {
        std::optional<HostId> subject;
        Callback deliver;
    };

    void post(Report report);
    void deliver_next();

    StarterEvents& events_;
    std::deque<Report> queue_;
    Timer next_turn_;
};

}  // namespace iolaus::start
