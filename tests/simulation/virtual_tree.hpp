// Stands in for proxy/tree_links.hpp, function for function.
#pragma once

#include <list>

#include "proxy/tree_links.hpp"
#include "tests/simulation/cluster.hpp"
#include "tree/link_policy.hpp"

namespace iolaus::simulation {

class VirtualTree {
public:
    VirtualTree(Cluster& cluster, Process& process, TreeEvents& events);

    VirtualLink& parent() { return parent_; }
    void join(const Setup& setup);
    Router& router() { return *router_; }
    Outlet& uplink() { return *uplink_; }
    void stop_growing();
    bool drained() const;
    void say_goodbye();

private:
    struct Branch {
        Branch(VirtualTree& tree, Subtree its_subtree, std::size_t its_window);

        Subtree subtree;
        RangeSet hosts;
        VirtualLink link;
        std::size_t window;
        std::optional<CreditInflow> inflow;
        MissedHeartbeats missed_heartbeats;
        bool closed = false;
    };

    void start_children(const std::vector<Subtree>& subtrees, bool adopted = false);
    void connected(Branch& branch);
    void start_failed(Branch& branch);
    void adopt(const Adopt& adoption);
    void from_parent(const std::string& message);
    void from_child(Branch& branch, Lane lane, std::string message);
    void lose(Branch& branch, const std::string& reason);
    void close(Branch& branch);
    void await_next_beat();
    void beat();
    void tell_launcher(const Report& report);
    void leave_parent();

    Cluster& cluster_;
    Process& process_;
    TreeEvents& events_;
    const Setup* setup_ = nullptr;
    VirtualLink parent_;
    MissedHeartbeats parent_missed_heartbeats_;
    bool growing_ = true;
    std::optional<Router> router_;
    std::optional<CreditWindow> uplink_;
    LargeChunkTokens tokens_;
    std::list<Branch> branches_;
    SelfStallDetector self_stall_;
    VirtualTimer heartbeat_;
};

}  // namespace iolaus::simulation
