// The hosts' reports on one job, merged as they arrive, so that memory does not grow with the hosts.
#pragma once

#include <map>

#include "tree/placement_messages.hpp"
#include "tree/plan.hpp"

namespace iolaus::placement {

/// "node[1-4]", or a count where the names do not fold into a short text.
std::string abridge_hosts(const RangeSet& ids, const std::vector<Host>& hosts);

/// Hosts that have the same map.
struct HostGroup {
    HostMap map;
    RangeSet hosts;
};

class JobSummary {
public:
    void add(HostId host, const PlacementReport& report);

    /// Returns two lines, with the counts and the remedy, or nothing if the job fits.
    std::optional<std::string> oversubscription(const std::vector<Host>& hosts, bool is_refused) const;
    std::vector<std::string> notices(const std::vector<Host>& hosts) const;
    /// In the order of their first hosts.
    std::vector<HostGroup> maps() const;
    /// Hosts whose maps were dropped, because there were too many different ones.
    const RangeSet& hosts_without_map() const { return hosts_without_map_; }

private:
    struct WorstShortage {
        std::optional<Shortage> worst;
        RangeSet hosts;  ///< those with the worst shortage
        RangeSet milder_hosts;

        void add(HostId host, const Shortage& shortage);
        std::string text(const std::vector<Host>& all) const;
    };

    void add_map(HostId host, const HostMap& map);

    WorstShortage cpus_;
    WorstShortage gpus_;
    std::map<std::string, RangeSet> notices_;
    std::map<std::string, RangeSet> maps_;  ///< by their encoding
    RangeSet hosts_without_map_;
};

}  // namespace iolaus::placement
