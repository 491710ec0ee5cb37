// Which slots and GPUs of a pool are in use, and where a job would fit.
#pragma once

#include <functional>
#include <map>

#include "tree/pool/requests.hpp"

namespace iolaus::pool {

struct HostCapacity {
    std::uint32_t slots = 0;
    std::uint32_t cpus_per_slot = 1;
    std::uint32_t gpus = 0;
};

/// A job's part of one host. Slots and GPUs are numbered from 0 on each host.
struct Share {
    HostId host = 0;
    std::uint32_t ranks = 0;
    RangeSet slots;
    RangeSet gpus;
};

/// What a job does with its shares.
enum class Use : std::uint8_t { none, lent, held };
/// Which slots or GPUs a job is offered.
enum class Offer : std::uint8_t { free, free_or_lent, all };

/// The slots, or the GPUs, of one host. A job that takes its share back may hold one together with another job.
class Units {
public:
    explicit Units(std::uint32_t count) : units_(count), free_(count), unheld_(count) {}

    std::uint32_t count(Offer offer) const;
    /// The lowest that are on offer, after those of `preferred`.
    RangeSet choose(std::uint64_t wanted, Offer offer, const RangeSet& preferred) const;
    void change(const RangeSet& units, Use from, Use to);

private:
    struct Unit {
        std::uint32_t holders = 0;
        std::uint32_t lenders = 0;

        bool is(Offer offer) const;
    };

    std::vector<Unit> units_;
    std::uint32_t free_;
    std::uint32_t unheld_;
};

class SlotTable {
public:
    struct Search {
        Offer slots = Offer::free;
        Offer gpus = Offer::free;
        bool takes_whole_hosts = false;  ///< of its shape, for a job that does not fit them
        std::optional<HostId> preferred_host;
        const RangeSet* closed_hosts = nullptr;
    };
    struct PoolHost {
        HostCapacity capacity;
        Units slots;
        Units gpus;
        bool is_paused = false;  ///< The host is lost but expected back. Until then it has no free slots.
    };

    /// It replaces a paused host, which no job may still hold.
    void add_host(HostId host, HostCapacity capacity);
    void pause_host(HostId host);
    void remove_host(HostId host) { hosts_.erase(host); }
    const std::map<HostId, PoolHost>& hosts() const { return hosts_; }
    std::uint64_t count_slots(Offer offer) const;
    /// How many of the job's ranks the host has room for.
    static std::uint32_t room(const PoolHost& host, const ResourceRequest& resources, const Search& search);

    /// Divides the ranks among as few hosts as possible. Returns nothing if they do not fit.
    std::vector<HostRanks> place(const ResourceRequest& resources, const Search& search) const;
    /// Picks the slots and GPUs for one part of that result. Those of `preferred` come first.
    Share choose(HostRanks part, const ResourceRequest& resources, const Search& search,
                 const std::vector<Share>& preferred) const;
    void change(const std::vector<Share>& shares, Use from, Use to);

private:
    bool pinned_parts_fit(const ResourceRequest& resources, const Search& search) const;

    std::map<HostId, PoolHost> hosts_;
};

}  // namespace iolaus::pool
