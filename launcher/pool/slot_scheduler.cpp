#include "launcher/pool/slot_scheduler.hpp"

#include <algorithm>

namespace iolaus::pool {
namespace {

// Reserving slots for the first job leaves more idle the larger it is, so it may be overtaken for longer.
constexpr std::uint64_t passes_per_rank = 8;
constexpr std::uint64_t passes_per_pool_slot = 2;
/// A task that calls mpiexec frees a slot for the next task, which may do the same. Each waits as a process, so
/// their number is limited: to the pool's slots, or to this if it is more.
constexpr std::uint64_t least_waiting_children = 16;

constexpr SlotTable::Search empty_pool{.slots = Offer::all, .gpus = Offer::all};

std::uint64_t slots_of(const SlotScheduler::Lease& lease) {
    std::uint64_t slots = 0;
    for (const Share& share : lease.shares) slots += share.slots.size();
    return slots;
}

}  // namespace

Use SlotScheduler::Lease::use() const {
    if (children == 0) return Use::held;
    return lends() ? Use::lent : Use::none;
}

std::vector<LeaseId> SlotScheduler::remove_host(HostId host, bool may_return) {
    may_return ? table_.pause_host(host) : table_.remove_host(host);
    std::vector<LeaseId> impossible;
    for (auto& [id, lease] : leases_) {
        std::erase_if(lease.shares, [&](const Share& share) { return share.host == host; });
        if (!lease.is_granted && !may_return && !fit_to_pool(lease)) impossible.push_back(id);
    }
    return impossible;
}

/// hwloc may miss GPUs. The job then runs as it would outside a pool, with a warning from its hosts.
ResourceRequest SlotScheduler::without_unknown_gpus(ResourceRequest resources) const {
    const auto has_gpus = [](const auto& host) { return host.second.capacity.gpus > 0; };
    if (resources.gpus_per_rank > 0 && std::none_of(table_.hosts().begin(), table_.hosts().end(), has_gpus))
        resources.gpus_per_rank = 0;
    return resources;
}

bool SlotScheduler::fits(ResourceRequest resources) const {
    return !table_.place(without_unknown_gpus(std::move(resources)), empty_pool).empty();
}

/// Returns whether the lease can ever be granted.
bool SlotScheduler::fit_to_pool(Lease& lease) const {
    ResourceRequest& resources = lease.resources;
    const bool is_flexible = resources.shape.empty() || (lease.is_too_large && !resources.is_pinned);
    if (!lease.is_too_large && fits(resources)) return true;
    lease.is_too_large = true;
    if (is_flexible) {
        resources.shape.clear();
        for (const auto& [id, host] : table_.hosts()) {
            if (resources.gpus_per_rank > 0 && host.capacity.gpus == 0) continue;
            resources.shape.push_back({id, std::max(SlotTable::room(host, resources, empty_pool), 1U)});
        }
        // A few ranks that are each wider than a host need no more than a host each.
        if (resources.shape.size() > resources.ranks) resources.shape.resize(resources.ranks);
        return !resources.shape.empty();
    }
    resources.is_pinned = true;
    return std::all_of(resources.shape.begin(), resources.shape.end(),
                       [&](const HostRanks& part) { return table_.hosts().contains(part.host); });
}

LeaseId SlotScheduler::submit(ResourceRequest resources, LeaseId parent, std::optional<HostId> preferred_host) {
    const LeaseId id = ++last_id_;
    Lease lease{
        .resources = without_unknown_gpus(std::move(resources)), .order = id, .preferred_host = preferred_host};
    if (!fit_to_pool(lease)) return 0;
    if (const auto found = leases_.find(parent); found != leases_.end() && found->second.is_granted) {
        lease.parent = parent;
        lease.order = found->second.order;
        lease.may_borrow = found->second.lends() || found->second.may_borrow;
        count_child(parent, true);
        ++waiting_children_;
    }
    queue_.emplace(lease.order, id);
    leases_.emplace(id, std::move(lease));
    return id;
}

void SlotScheduler::count_child(LeaseId parent, bool is_added) {
    const auto found = leases_.find(parent);
    if (found == leases_.end()) return;
    Lease& lease = found->second;
    const Use before = lease.use();
    is_added ? ++lease.children : --lease.children;
    table_.change(lease.shares, before, lease.use());
}

void SlotScheduler::leave_queue(LeaseId id, const Lease& lease) {
    if (queue_.erase({lease.order, id}) > 0 && lease.parent != 0) --waiting_children_;
}

void SlotScheduler::release(LeaseId id) {
    const auto entry = leases_.extract(id);
    if (!entry) return;
    const Lease& lease = entry.mapped();
    leave_queue(id, lease);
    table_.change(lease.shares, lease.use(), Use::none);
    count_child(lease.parent, false);
}

SlotScheduler::Reservation SlotScheduler::reservation_of(const Lease& lease) const {
    const ResourceRequest& resources = lease.resources;
    Reservation reservation;
    if (resources.is_pinned || lease.is_too_large) {
        for (const HostRanks& part : resources.shape) reservation.hosts.add(part.host);
    } else {
        for (const auto& [id, host] : table_.hosts()) {
            if (SlotTable::room(host, resources, empty_pool) > 0) reservation.hosts.add(id);
        }
    }
    // Idle slots would not help a job that waits for GPUs.
    reservation.only_gpus = resources.gpus_per_rank > 0 && !lease.is_too_large &&
                            table_.place(resources, {.slots = Offer::all}).empty();
    return reservation;
}

bool SlotScheduler::try_to_grant(Lease& lease, const RangeSet* closed_hosts) {
    SlotTable::Search search{.takes_whole_hosts = lease.is_too_large,
                             .preferred_host = lease.preferred_host,
                             .closed_hosts = closed_hosts};
    std::vector<HostRanks> parts = table_.place(lease.resources, search);
    if (parts.empty() && lease.may_borrow) {
        search.slots = search.gpus = Offer::free_or_lent;
        parts = table_.place(lease.resources, search);
    }
    // If the child has the parent's slots, no other job is on them when the parent goes on.
    const auto parent = leases_.find(lease.parent);
    const std::vector<Share> none;
    const std::vector<Share>& preferred = parent != leases_.end() ? parent->second.shares : none;
    for (const HostRanks& part : parts)
        lease.shares.push_back(table_.choose(part, lease.resources, search, preferred));
    table_.change(lease.shares, Use::none, Use::held);
    lease.is_granted = !parts.empty();
    return lease.is_granted;
}

std::vector<LeaseId> SlotScheduler::schedule() {
    const std::uint64_t all_slots = table_.count_slots(Offer::all);
    std::uint64_t unheld = table_.count_slots(Offer::free_or_lent);
    std::vector<LeaseId> granted;
    Lease* first = nullptr;
    std::optional<Reservation> reservation;
    for (auto next = queue_.begin(); next != queue_.end() && unheld > 0;) {
        const LeaseId id = (next++)->second;
        Lease& lease = leases_.at(id);
        const RangeSet* closed_hosts = nullptr;
        // A job that borrows slots never waits for the first job, which may itself be waiting for the lender.
        if (first != nullptr && !lease.may_borrow) {
            if (lease.parent == 0 && waiting_children_ > std::max(all_slots, least_waiting_children)) continue;
            const std::uint64_t most_passes =
                std::min(passes_per_rank * first->resources.ranks, passes_per_pool_slot * all_slots);
            if (!reservation && first->passed_by >= most_passes) reservation = reservation_of(*first);
            if (reservation && (!reservation->only_gpus || lease.resources.gpus_per_rank > 0))
                closed_hosts = &reservation->hosts;
        }
        if ((lease.is_too_large || lease.resources.ranks <= unheld) && try_to_grant(lease, closed_hosts)) {
            leave_queue(id, lease);
            granted.push_back(id);
            unheld -= slots_of(lease);
            if (first != nullptr) first->passed_by += slots_of(lease);
        } else if (first == nullptr) {
            first = &lease;
        }
    }
    return granted;
}

}  // namespace iolaus::pool
