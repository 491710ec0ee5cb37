#include "launcher/pool/slot_table.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace iolaus::pool {
namespace {

/// Hosts by their room, then with the preferred one first, then in the order of the list.
using HostsByRoom = std::set<std::tuple<std::uint32_t, bool, HostId>>;

std::uint32_t slots_per_rank(const HostCapacity& capacity, const ResourceRequest& resources) {
    return (resources.cpus_per_rank - 1) / capacity.cpus_per_slot + 1;
}

bool is_closed(HostId host, const SlotTable::Search& search) {
    return search.closed_hosts != nullptr && search.closed_hosts->contains(host);
}

/// The tightest fit keeps emptier hosts for larger jobs.
std::optional<HostId> take_tightest(HostsByRoom& hosts, std::uint32_t ranks) {
    const auto found = hosts.lower_bound({ranks, false, 0});
    if (found == hosts.end()) return std::nullopt;
    return std::get<2>(hosts.extract(found).value());
}

std::vector<HostRanks> place_on_fewest(HostsByRoom hosts, std::uint32_t ranks) {
    std::vector<HostRanks> parts;
    while (ranks > 0) {
        if (hosts.empty()) return {};
        const std::uint32_t count = std::min(ranks, std::get<0>(*hosts.rbegin()));
        parts.push_back({take_tightest(hosts, count).value_or(0), count});
        ranks -= count;
    }
    return parts;
}

std::vector<HostRanks> place_shape(HostsByRoom hosts, std::vector<HostRanks> shape) {
    for (HostRanks& part : shape) {
        const auto host = take_tightest(hosts, part.ranks);
        if (!host) return {};
        part.host = *host;
    }
    return shape;
}

}  // namespace

bool Units::Unit::is(Offer offer) const {
    return offer == Offer::all || (holders == 0 && (lenders == 0 || offer == Offer::free_or_lent));
}

std::uint32_t Units::count(Offer offer) const {
    if (offer == Offer::all) return static_cast<std::uint32_t>(units_.size());
    return offer == Offer::free ? free_ : unheld_;
}

RangeSet Units::choose(std::uint64_t wanted, Offer offer, const RangeSet& preferred) const {
    RangeSet chosen;
    const auto consider = [&](std::uint32_t unit) {
        if (wanted == 0 || !units_[unit].is(offer) || chosen.contains(unit)) return;
        chosen.add(unit);
        --wanted;
    };
    for (const std::uint32_t unit : preferred.members()) consider(unit);
    for (std::uint32_t unit = 0; unit < units_.size() && wanted > 0; ++unit) consider(unit);
    return chosen;
}

void Units::change(const RangeSet& units, Use from, Use to) {
    for (const std::uint32_t number : units.members()) {
        Unit& unit = units_[number];
        if (unit.is(Offer::free)) --free_;
        if (unit.is(Offer::free_or_lent)) --unheld_;
        if (from != Use::none) --(from == Use::held ? unit.holders : unit.lenders);
        if (to != Use::none) ++(to == Use::held ? unit.holders : unit.lenders);
        if (unit.is(Offer::free)) ++free_;
        if (unit.is(Offer::free_or_lent)) ++unheld_;
    }
}

void SlotTable::add_host(HostId host, HostCapacity capacity) {
    hosts_.insert_or_assign(host, PoolHost{capacity, Units(capacity.slots), Units(capacity.gpus)});
}

void SlotTable::pause_host(HostId host) {
    if (const auto found = hosts_.find(host); found != hosts_.end()) found->second.is_paused = true;
}

std::uint64_t SlotTable::count_slots(Offer offer) const {
    return std::accumulate(hosts_.begin(), hosts_.end(), std::uint64_t{0}, [&](auto sum, const auto& entry) {
        return sum + (entry.second.is_paused && offer != Offer::all ? 0 : entry.second.slots.count(offer));
    });
}

std::uint32_t SlotTable::room(const PoolHost& host, const ResourceRequest& resources, const Search& search) {
    if (host.is_paused && search.slots != Offer::all) return 0;
    const std::uint32_t ranks = host.slots.count(search.slots) / slots_per_rank(host.capacity, resources);
    if (resources.gpus_per_rank == 0) return ranks;
    return std::min(ranks, host.gpus.count(search.gpus) / resources.gpus_per_rank);
}

bool SlotTable::pinned_parts_fit(const ResourceRequest& resources, const Search& search) const {
    return std::all_of(resources.shape.begin(), resources.shape.end(), [&](const HostRanks& part) {
        const auto found = hosts_.find(part.host);
        if (found == hosts_.end() || is_closed(part.host, search)) return false;
        const PoolHost& host = found->second;
        if (!search.takes_whole_hosts) return room(host, resources, search) >= part.ranks;
        return (!host.is_paused || search.slots == Offer::all) &&
               host.slots.count(search.slots) == host.capacity.slots &&
               host.gpus.count(search.gpus) == host.capacity.gpus;
    });
}

std::vector<HostRanks> SlotTable::place(const ResourceRequest& resources, const Search& search) const {
    if (resources.is_pinned || search.takes_whole_hosts)
        return pinned_parts_fit(resources, search) ? resources.shape : std::vector<HostRanks>();
    HostsByRoom hosts;
    for (const auto& [id, host] : hosts_) {
        const std::uint32_t ranks = room(host, resources, search);
        if (ranks > 0 && !is_closed(id, search)) hosts.emplace(ranks, id != search.preferred_host, id);
    }
    if (resources.shape.empty()) return place_on_fewest(std::move(hosts), resources.ranks);
    return place_shape(std::move(hosts), resources.shape);
}

Share SlotTable::choose(HostRanks part, const ResourceRequest& resources, const Search& search,
                        const std::vector<Share>& preferred) const {
    const PoolHost& host = hosts_.at(part.host);
    const auto found = std::find_if(preferred.begin(), preferred.end(),
                                    [&](const Share& share) { return share.host == part.host; });
    const Share first = found != preferred.end() ? *found : Share();
    const std::uint64_t ranks = search.takes_whole_hosts ? UINT32_MAX : part.ranks;
    return {part.host, part.ranks,
            host.slots.choose(ranks * slots_per_rank(host.capacity, resources), search.slots, first.slots),
            host.gpus.choose(ranks * resources.gpus_per_rank, search.gpus, first.gpus)};
}

void SlotTable::change(const std::vector<Share>& shares, Use from, Use to) {
    for (const Share& share : shares) {
        PoolHost& host = hosts_.at(share.host);
        host.slots.change(share.slots, from, to);
        host.gpus.change(share.gpus, from, to);
    }
}

}  // namespace iolaus::pool
