// A proxy's links to its parent and children: their set-up, heartbeats and closing.
#pragma once

#include "iofwd/credit.hpp"
#include "tree/link.hpp"
#include "tree/link_messages.hpp"
#include "tree/link_policy.hpp"
#include "tree/router.hpp"
#include "tree/tree_messages.hpp"

namespace iolaus {

class TreeEvents {
public:
    virtual void set_up(Setup setup) = 0;
    virtual void deliver(Envelope envelope) = 0;
    /// Where children's output goes.
    virtual Outlet& outlet(Lane lane) = 0;
    virtual void parent_lost() = 0;
    /// The state has changed, so the proxy should check whether it can go on with its shutdown.
    virtual void advance() = 0;

protected:
    ~TreeEvents() = default;
};

class TreeLinks final : private StarterEvents {
public:
    TreeLinks(EventLoop& loop, Children& children, ParentConnection connection, TreeEvents& events);
    ~TreeLinks();

    /// Starts the children. `setup` must outlive this.
    void join(const Setup& setup);
    Router& router() { return *router_; }
    /// The outlet that sends a lane of output to the parent.
    Outlet& uplink(Lane lane) { return *uplinks_[static_cast<std::size_t>(lane)]; }

    /// Slurm sends SIGTSTP shortly before it stops a job, which under salloc does not include our parent.
    void expect_suspension();
    /// Gives up on the children that have not connected, and starts no more.
    void stop_growing();
    /// Every child has gone, and no output waits here, whether for a sink or for the parent's credit.
    bool drained() const;
    /// Calls back when the helpers that started them are gone too.
    void finish_starter(const Callback& done);
    /// Ends the helpers that still run.
    void drop_starter() { starter_.reset(); }
    /// Sends Goodbye after all queued data. parent_lost() is called when the parent then closes the link.
    void say_goodbye();
    /// Tells the parent why we cannot go on, without waiting. Returns whether it was told.
    bool give_up(const std::string& problem);
    void leave_parent();

private:
    struct Branch;

    void connected(HostId child, Channel channel) override;
    void start_failed(HostId host, const std::string& reason, bool try_from_root) override;
    void announce(const std::string& text) override;
    void warn(const std::string& text) override;

    void start_children(const std::vector<Subtree>& subtrees, bool adopted = false);
    void adopt(const Adopt& adoption);
    void from_parent(Envelope envelope);
    void from_child(Branch& branch, Lane lane, std::string message);
    CreditInflow& inflow_of(Branch& branch, Lane lane);
    void lose(Branch& branch, std::string reason);
    void close(Branch& branch);
    void await_next_beat();
    void beat();
    void tell_launcher(const TreeReport& report);

    EventLoop& loop_;
    Children& children_;
    TreeEvents& events_;
    std::shared_ptr<ListenInfo> listen_info_;
    const Setup* setup_ = nullptr;
    Link parent_;
    MissedHeartbeats parent_missed_heartbeats_;
    bool growing_ = true;
    std::optional<Router> router_;
    std::array<std::optional<CreditWindow>, lane_count> uplinks_;
    std::array<LargeChunkTokens, lane_count> tokens_;
    std::map<HostId, std::unique_ptr<Branch>> branches_;
    std::unique_ptr<ProxyStarter> starter_;
    SelfStallDetector self_stall_;
    Clock::time_point suspension_expected_until_;
    Timer heartbeat_;
};

}  // namespace iolaus
