// Stands in for proxy/proxy.hpp.
#pragma once

#include "tests/simulation/virtual_ranks.hpp"
#include "tests/simulation/virtual_tree.hpp"

namespace iolaus::simulation {

class VirtualProxy final : private RankHost, private TreeEvents {
public:
    VirtualProxy(Cluster& cluster, Process& process);

    VirtualLink& parent_link() { return links_.parent(); }
    VirtualRanks& ranks() { return ranks_; }

private:
    // RankHost
    void post(Envelope envelope) override;
    void fence(const std::string& name, const RangeSet& hosts, std::string data,
               FenceRelay::Done done) override;
    Outlet& standard_output() override;
    void ranks_ended() override { advance(); }

    // TreeEvents
    void set_up(Setup setup) override;
    void deliver(Envelope envelope) override;
    Outlet& outlet(Lane /*lane*/) override { return standard_output(); }
    void parent_lost() override;
    void advance() override;

    HostId host_id() const { return setup_.subtree.top; }
    void take_next_step();

    Cluster& cluster_;
    Process& process_;
    Setup setup_;
    bool finishing_ = false;
    bool leaving_ = false;
    bool parent_is_gone_ = false;
    VirtualTree links_;
    std::optional<FenceRelay> fences_;
    VirtualRanks ranks_;
};

}  // namespace iolaus::simulation
