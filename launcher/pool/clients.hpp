// Serves the mpiexecs that run in a pool. Each still controls its own job: the pool only grants it slots, and
// starts its proxies on them.
#pragma once

#include "launcher/pool/host_options.hpp"
#include "launcher/pool/leases.hpp"
#include "launcher/service.hpp"

namespace iolaus::pool {

class Clients {
public:
    Clients(LauncherCore& core, Leases& leases, const PoolHosts& hosts);

    void receive(HostId from, const PoolMessage& message);
    /// Call it while the leases still have their shares of these hosts.
    void hosts_lost(const RangeSet& hosts, const Error& cause);
    /// Refuses the jobs that wait, ends those that run, and calls back when they are gone.
    void evict_all(const Evicted& eviction, Callback done);

private:
    using Address = std::pair<HostId, SocketId>;
    /// Its slots are freed when its client has closed the connection, and its proxies have exited.
    struct ClientJob {
        std::optional<Address> client;
        std::multiset<HostId> proxies;
    };

    void serve(Address client, const ListHosts& request);
    void serve(Address client, const AskSlots& request);
    void serve(Address client, const AskProxy& request);
    void answer(LeaseId lease, const std::vector<Share>& shares);
    std::optional<HostId> slots_host_of(HostId clients_host) const;
    std::string explain_too_large(const ResourceRequest& resources) const;
    void reply(std::optional<Address> client, const Reply& reply);
    void client_gone(Address client);
    void release_if_gone(LeaseId lease);
    void send_evictions();

    LauncherCore& core_;
    Leases& leases_;
    const PoolHosts& hosts_;
    std::map<LeaseId, ClientJob> jobs_;
    std::map<Address, LeaseId> lease_of_;
    Evicted eviction_;
    Callback on_all_gone_;
    Timer delayed_sigterm_;
    Timer eviction_timeout_;
};

}  // namespace iolaus::pool
