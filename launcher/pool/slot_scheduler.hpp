// Decides which waiting jobs of a pool start, and where. It has no descriptor and no clock.
//
// Jobs start in order. Later ones may pass the first that does not fit, until they have taken a few times as
// many slots as it needs; then they wait for it.
//
// A job may have children: jobs that its ranks have called. A child takes its parent's place in the order.
// While a job has children, others may use its slots, so nesting cannot deadlock. A lone rank gives its slots
// up to any job, since it only waits. A job with more ranks or with GPUs may still be at work, and lends them
// only to the descendants of such jobs.
#pragma once

#include <set>

#include "launcher/pool/slot_table.hpp"

namespace iolaus::pool {

class SlotScheduler {
public:
    struct Lease {
        ResourceRequest resources;
        std::vector<Share> shares;  ///< empty while it waits
        LeaseId parent = 0;
        LeaseId order = 0;  ///< the id of its first ancestor, or its own
        std::optional<HostId> preferred_host;
        bool is_granted = false;
        bool is_too_large = false;
        bool may_borrow = false;
        std::uint32_t children = 0;
        std::uint64_t passed_by = 0;  ///< the slots that later jobs took while this one was first in the queue

        bool lends() const { return resources.ranks > 1 || resources.gpus_per_rank > 0; }
        Use use() const;
    };

    void add_host(HostId host, HostCapacity capacity) { table_.add_host(host, capacity); }
    /// Granted leases lose their shares of it. If it `may_return`, jobs go on waiting for it.
    /// Returns the waiting leases that can now never be granted; the caller releases them.
    std::vector<LeaseId> remove_host(HostId host, bool may_return = false);

    /// Whether the pool could run the job without oversubscription.
    bool fits(ResourceRequest resources) const;
    /// A job that does not fit waits for its hosts as a whole. Returns 0 if the pool lacks those hosts.
    LeaseId submit(ResourceRequest resources, LeaseId parent = 0, std::optional<HostId> preferred_host = {});
    /// Ends a lease, granted or not.
    void release(LeaseId id);
    /// Grants all that can start, and returns their ids.
    std::vector<LeaseId> schedule();

    const std::map<LeaseId, Lease>& leases() const { return leases_; }
    const SlotTable& table() const { return table_; }

private:
    /// The resources that are reserved for the first job in the queue.
    struct Reservation {
        RangeSet hosts;
        bool only_gpus = false;
    };

    ResourceRequest without_unknown_gpus(ResourceRequest resources) const;
    bool fit_to_pool(Lease& lease) const;
    Reservation reservation_of(const Lease& lease) const;
    bool try_to_grant(Lease& lease, const RangeSet* closed_hosts);
    void count_child(LeaseId parent, bool is_added);
    void leave_queue(LeaseId id, const Lease& lease);

    SlotTable table_;
    std::map<LeaseId, Lease> leases_;
    std::set<std::pair<LeaseId, LeaseId>> queue_;  ///< the order and id of each waiting lease
    std::size_t waiting_children_ = 0;
    LeaseId last_id_ = 0;
};

}  // namespace iolaus::pool
