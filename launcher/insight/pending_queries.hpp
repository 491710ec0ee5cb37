// Requests that were sent to every host, and the answers so far.
#pragma once

#include "base/event_loop.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

struct Answers {
    RangeSet awaited;  ///< the live hosts that have not answered
    std::map<HostId, HostUsage> usage;
    StackGroups stacks;
    std::map<HostId, HostProfile> profiles;
};

class PendingQueries {
public:
    using Done = std::function<void(Answers&)>;

    explicit PendingQueries(EventLoop& loop) : loop_(loop) {}

    /// Returns the number of the request, which is never `final_usage`. `done` is called from the loop
    /// once every host has answered or is lost, or after `timeout`.
    std::uint32_t open(const RangeSet& hosts, Duration timeout, Done done);
    /// `add` puts the host's answer with the others, unless it comes too late.
    void answered(std::uint32_t request, HostId host, const std::function<void(Answers&)>& add = {});
    void host_lost(HostId host);
    std::size_t size() const { return open_.size(); }

private:
    struct Query {
        Answers answers;
        Done done;
        std::unique_ptr<Timer> end;
    };

    static void stop_awaiting(Query& query, HostId host);

    EventLoop& loop_;
    std::map<std::uint32_t, Query> open_;
    std::uint32_t last_request_ = final_usage;
};

}  // namespace iolaus::insight
