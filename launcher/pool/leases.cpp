#include "launcher/pool/leases.hpp"

#include <span>

#include "base/text.hpp"

namespace iolaus::pool {

LeaseId Leases::request(LeaseRequest request) {
    const LeaseId id = scheduler_.submit(std::move(request.resources), request.parent, request.host);
    if (id != 0) {
        const Entry& entry = entries_[id] = {std::move(request), Clock::now()};
        tell_parent(entry.request.parent, id);
    }
    schedule_.start();
    return id;
}

void Leases::release(LeaseId id) {
    const auto entry = entries_.extract(id);
    scheduler_.release(id);
    if (entry) tell_parent(entry.mapped().request.parent, id);
    schedule_.start();
}

void Leases::tell_parent(LeaseId parent, LeaseId child) {
    const auto found = entries_.find(parent);
    if (found != entries_.end() && found->second.request.on_child_change)
        found->second.request.on_child_change(parent, child);
}

RangeSet Leases::cpus_of(const Share& share) const {
    const std::vector<std::uint32_t>& all = hosts_.at(share.host).cpus;
    const HostCapacity& capacity = scheduler_.table().hosts().at(share.host).capacity;
    RangeSet cpus;
    const auto add = [&](std::size_t first, std::size_t count) {
        for (const std::uint32_t cpu : std::span(all).subspan(first, count)) cpus.add(cpu);
    };
    if (capacity.slots > all.size() || share.slots.size() == capacity.slots) {
        add(0, all.size());
    } else {
        for (const std::size_t slot : share.slots.members())
            add(slot * capacity.cpus_per_slot, capacity.cpus_per_slot);
    }
    return cpus;
}

Environment Leases::gpu_lists_of(const Share& share) const {
    if (share.gpus.empty()) return {};
    const HostOpened& host = hosts_.at(share.host);
    std::vector<std::string> names;
    for (const std::uint32_t gpu : share.gpus.members()) names.push_back(host.gpus.at(gpu));
    Environment lists = host.gpu_settings;
    for (const std::string& variable : host.gpu_variables) lists.set(variable, join(names, ","));
    return lists;
}

void Leases::add_host(HostId host, std::uint32_t slots, HostOpened opened) {
    scheduler_.add_host(host,
                        {.slots = slots,
                         .cpus_per_slot = std::max(static_cast<std::uint32_t>(opened.cpus.size()) / slots, 1U),
                         .gpus = static_cast<std::uint32_t>(opened.gpus.size())});
    hosts_[host] = std::move(opened);
    schedule_.start();
}

void Leases::remove_host(HostId host, bool may_return) {
    for (const LeaseId id : scheduler_.remove_host(host, may_return)) impossible_.push_back(id);
    schedule_.start();
}

void Leases::answer(LeaseId id) {
    const auto found = entries_.find(id);
    if (found == entries_.end() || !found->second.request.on_answer) return;
    found->second.since = Clock::now();
    tell_parent(found->second.request.parent, id);
    // The callback may release the lease.
    const std::vector<Share> shares = scheduler_.leases().at(id).shares;
    std::exchange(found->second.request.on_answer, nullptr)(id, shares);
}

void Leases::schedule() {
    for (const LeaseId id : std::exchange(impossible_, {})) answer(id);
    if (!is_closed_) {
        for (const LeaseId id : scheduler_.schedule()) answer(id);
    }
    if (!last_change_ && entries_.empty()) return;
    const Clock::time_point now = Clock::now();
    earlier_slot_seconds_ = slot_seconds(now);
    last_change_ = now;
    slots_.all = static_cast<double>(all_slots());
    slots_.held = slots_.all - static_cast<double>(scheduler_.table().count_slots(Offer::free));
}

Leases::SlotCount Leases::slot_seconds(Clock::time_point now) const {
    const double seconds = std::chrono::duration<double>(now - last_change_.value_or(now)).count();
    return {earlier_slot_seconds_.held + slots_.held * seconds,
            earlier_slot_seconds_.all + slots_.all * seconds};
}

double Leases::utilisation() const {
    const SlotCount sum = slot_seconds(Clock::now());
    return sum.all > 0 ? sum.held / sum.all : 0;
}

}  // namespace iolaus::pool
