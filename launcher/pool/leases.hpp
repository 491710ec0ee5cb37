// Runs a pool's SlotScheduler on the event loop, and maps slot numbers to CPUs and GPUs.
#pragma once

#include "base/event_loop.hpp"
#include "launcher/pool/slot_scheduler.hpp"
#include "tree/pool/messages.hpp"

namespace iolaus::pool {

struct LeaseRequest {
    ResourceRequest resources;  ///< by default, one slot
    LeaseId parent = 0;
    // These are for `iolaus ps`. The host is also preferred to others that fit as well.
    std::string command;
    std::optional<HostId> host;
    int pid = 0;
    /// It is called once, from the loop. There are no shares if the pool has lost hosts that the job needs;
    /// the lease must be released all the same.
    std::function<void(LeaseId, const std::vector<Share>&)> on_answer;
    /// If set, it is called when a child job of this one requests, gets or frees slots.
    std::function<void(LeaseId, LeaseId child)> on_child_change;
};

class Leases {
public:
    struct Entry {
        LeaseRequest request;
        Clock::time_point since;  ///< when it began to wait, or to run
    };

    explicit Leases(EventLoop& loop) : schedule_(loop, [this] { schedule(); }) {}

    /// Returns 0 if the pool lacks the hosts for it. Waiting requests are searched at every change, so a caller
    /// with many should ask for the next when one is granted.
    LeaseId request(LeaseRequest request);
    /// Withdraws a request, or frees its slots.
    void release(LeaseId id);

    /// The CPUs to bind to. They are all of the host's if it has more slots than CPUs.
    RangeSet cpus_of(const Share& share) const;
    /// The variables that show a job only its own GPUs.
    Environment gpu_lists_of(const Share& share) const;
    std::uint64_t all_slots() const { return scheduler_.table().count_slots(Offer::all); }
    /// The part of the slots' time in which they were held, from the first grant on.
    double utilisation() const;
    const SlotScheduler& scheduler() const { return scheduler_; }
    const std::map<LeaseId, Entry>& entries() const { return entries_; }

    // For the Pool.
    void add_host(HostId host, std::uint32_t slots, HostOpened opened);
    void remove_host(HostId host, bool may_return);
    /// Nothing more is granted.
    void close() { is_closed_ = true; }
    bool is_closed() const { return is_closed_; }

private:
    /// Numbers of slots, and then their integrals over time.
    struct SlotCount {
        double held = 0;
        double all = 0;
    };

    void schedule();
    void answer(LeaseId id);
    void tell_parent(LeaseId parent, LeaseId child);
    SlotCount slot_seconds(Clock::time_point now) const;

    SlotScheduler scheduler_;
    std::map<HostId, HostOpened> hosts_;
    std::map<LeaseId, Entry> entries_;
    std::vector<LeaseId> impossible_;
    bool is_closed_ = false;
    std::optional<Clock::time_point> last_change_;
    SlotCount slots_;
    SlotCount earlier_slot_seconds_;
    Wakeup schedule_;
};

}  // namespace iolaus::pool
