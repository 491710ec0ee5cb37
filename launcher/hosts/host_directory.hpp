// Every host that was named: which names mean one host, its HostId once it has one, and its load.
#pragma once

#include "launcher/hosts/launch_host.hpp"
#include "launcher/hosts/slots.hpp"
#include "launcher/hosts/slurm_launch_node.hpp"
#include "tree/plan.hpp"

namespace iolaus::planning {

/// Which listed hosts get their proxy by fork.
enum class Forked { no_host, launch_host, every_host };

class HostDirectory {
public:
    /// With `slurm_node`, the first job decides whether the launch host's ranks go into Slurm's step.
    HostDirectory(LaunchHost launch_host, Forked forked, std::optional<SlurmLaunchNode> slurm_node = {});

    const std::string& launch_host_name() const { return launch_host_.name(); }
    /// Drops the entries that name the launch host.
    void remove_launch_host(HostList& list);
    /// Registers the list's hosts, and returns their slots. Throws Error where two entries disagree about one.
    Slots enter(const HostList& list);
    /// Each host once, in the order of the slots.
    std::vector<std::string> distinct_names(Slots slots) const;

    /// Hosts that are new get their ids, and the ranks count as load until they are released.
    RankLayout occupy(const std::vector<SlotRun>& cycle, std::uint32_t ranks);
    void release(const RankLayout& layout);

    /// The host of every rank, in order.
    std::vector<SlotRun> order_of(const RankLayout& layout) const;
    bool is_among(HostIndex index, const RangeSet& ids) const {
        return named_[index].id && ids.contains(*named_[index].id);
    }
    const HostLoads& loads() const { return loads_; }
    /// By HostId.
    const std::vector<Host>& used_hosts() const { return used_; }

private:
    struct NamedHost {
        Host host;
        std::optional<HostId> id;
    };

    HostIndex index_of(const std::string& name);
    HostId id_of(HostIndex index);
    void settle_launch_host(const std::vector<SlotRun>& cycle, std::uint32_t ranks);

    LaunchHost launch_host_;
    Forked forked_;
    std::optional<SlurmLaunchNode> slurm_node_;
    bool launch_host_is_listed_ = false;
    std::unordered_map<std::string, HostIndex> index_by_key_;
    std::vector<NamedHost> named_;  ///< by HostIndex
    HostLoads loads_;
    std::vector<Host> used_;  ///< by HostId
    std::vector<HostIndex> index_by_id_;
    bool has_planned_ = false;
};

}  // namespace iolaus::planning
