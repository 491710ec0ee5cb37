// From an mpiexec's options to what it asks of its pool, and from the pool's answer back to options.
#pragma once

#include <functional>

#include "launcher/options/options.hpp"
#include "tree/pool/requests.hpp"

namespace iolaus::pool {

class JobRequest {
public:
    using ListPoolHosts = std::function<HostsListed()>;

    // These throw Error.
    /// `list_hosts` is called only if the options say more than a number of ranks.
    static JobRequest of_job(Options options, const Environment& environment, const ListPoolHosts& list_hosts);
    /// A pool inside another takes all its slots, unless it names hosts.
    static JobRequest of_pool(Options options, const Environment& environment, const HostsListed& outer);

    const ResourceRequest& resources() const { return resources_; }
    /// The options that lay the job out on the granted hosts, under the pool's names for them.
    Options options_for(const Granted& granted) const;

private:
    JobRequest(Options options, const Environment& environment);

    void plan_on_whole_pool(const Environment& environment, const HostsListed& pool);
    /// Returns the host's position in the shape.
    std::size_t add_to_shape(HostId host, std::uint32_t ranks);

    Options options_;
    ResourceRequest resources_;
    std::map<HostId, std::size_t> positions_;
    std::string rank_map_;  ///< the order of the ranks, by those positions
};

}  // namespace iolaus::pool
