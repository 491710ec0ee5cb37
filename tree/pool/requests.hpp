// What a client asks of a pool, and the replies. The clients are an mpiexec, its root proxy, and an inner pool.
#pragma once

#include "base/environment.hpp"
#include "base/ranges.hpp"
#include "tree/start/settings.hpp"

namespace iolaus::pool {

/// A lease is one job's claim on slots, from its request until its processes are gone. 0 means none.
using LeaseId = std::uint64_t;

struct HostRanks {
    HostId host = 0;
    std::uint32_t ranks = 0;

    bool operator==(const HostRanks&) const = default;
    bool is_valid() const { return ranks > 0; }
    IOLAUS_FIELDS(host, ranks)
};

struct ResourceRequest {
    std::uint32_t ranks = 1;
    std::uint32_t cpus_per_rank = 1;
    std::uint32_t gpus_per_rank = 0;
    /// How the ranks must be divided among hosts, as with -ppn. If it is empty, any division will do.
    std::vector<HostRanks> shape;
    /// The job needs the very hosts of its shape. Otherwise others may take their places.
    bool is_pinned = false;

    bool is_valid() const { return ranks > 0 && cpus_per_rank > 0; }
    IOLAUS_FIELDS(ranks, cpus_per_rank, gpus_per_rank, shape, is_pinned)
};

/// The reply is HostsListed.
struct ListHosts {};

/// The reply is Granted, perhaps much later. The lease lasts until the connection is closed.
struct AskSlots {
    ResourceRequest resources;
    LeaseId parent = 0;  ///< the lease of the rank or task that called the client
    bool may_oversubscribe = true;
    int pid = 0;
    std::string command;
    IOLAUS_FIELDS(resources, parent, may_oversubscribe, pid, command)
};

/// The reply is ProxyStarted, and from then on the connection is the link to that proxy.
struct AskProxy {
    LeaseId lease = 0;
    std::string host;
    IOLAUS_FIELDS(lease, host)
};

/// It stays the first alternative, so that every version can tell another that they differ.
struct Refused {
    std::string reason;
    IOLAUS_FIELDS(reason)
};

struct ListedHost {
    HostId id = 0;
    std::string name;
    std::uint32_t slots = 0;
    std::uint32_t cpus_per_slot = 1;
    IOLAUS_FIELDS(id, name, slots, cpus_per_slot)
};

struct HostsListed {
    std::vector<ListedHost> hosts;
    std::optional<HostId> clients_host;
    bool is_default = false;  ///< Nothing named the pool's hosts, so a job without -n has one rank.
    IOLAUS_FIELDS(hosts, clients_host, is_default)
};

struct GrantedHost {
    HostId id = 0;
    std::string name;
    std::uint32_t ranks = 0;  ///< fewer than it will run, if the job is larger than the pool
    RangeSet cpus;
    Environment gpu_lists;  ///< CUDA_VISIBLE_DEVICES and the like; empty unless GPUs were asked for
    bool is_local = false;  ///< The host is the client's own, so the client may start the ranks itself.
    IOLAUS_FIELDS(id, name, ranks, cpus, gpu_lists, is_local)
};

struct Granted {
    LeaseId lease = 0;
    std::vector<GrantedHost> hosts;  ///< in the order of the request's shape
    // These are the pool's own settings.
    StarterKind starter = StarterKind::ssh;
    std::string interface;
    bool propagate_host_names = true;
    IOLAUS_FIELDS(lease, hosts, starter, interface, propagate_host_names)
};

/// It may follow Granted. The job must end.
struct Evicted {
    std::string reason;
    bool may_save = false;  ///< The pool was asked to stop, so the ranks may take their time.
    IOLAUS_FIELDS(reason, may_save)
};

struct ProxyStarted {};

using Request = std::variant<ListHosts, AskSlots, AskProxy>;
using Reply = std::variant<Refused, HostsListed, Granted, Evicted, ProxyStarted>;

}  // namespace iolaus::pool
