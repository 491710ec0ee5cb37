#include "launcher/hosts/slots.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"

namespace iolaus::planning {
namespace {

std::uint32_t at_most_a_job(std::uint64_t count) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, max_job_ranks));
}

/// What each entry has left if it offers its slots `times` over. A host's first entries fill first.
std::vector<SlotRun> left_over(std::vector<SlotRun> listed, HostLoads loads, std::uint64_t times) {
    for (SlotRun& entry : listed) {
        const std::uint64_t offered = entry.count * times;
        const std::uint32_t used = std::min(loads[entry.host], at_most_a_job(offered));
        loads[entry.host] -= used;
        entry.count = at_most_a_job(offered - used);
    }
    return listed;
}

/// How many times over the fullest host uses its slots, rounded up.
std::uint64_t fullest_multiple(const std::vector<SlotRun>& listed, const HostLoads& loads) {
    std::vector<std::uint64_t> slots(loads.size());
    for (const SlotRun& entry : listed) slots[entry.host] += entry.count;
    std::uint64_t multiple = 1;
    for (const SlotRun& entry : listed) {
        multiple = std::max(multiple, (loads[entry.host] + slots[entry.host] - 1) / slots[entry.host]);
    }
    return multiple;
}

void append_run(std::vector<SlotRun>& order, SlotRun run) {
    if (run.count == 0) return;
    if (!order.empty() && order.back().host == run.host) {
        order.back().count += run.count;
    } else if (order.size() < max_runs) {
        order.push_back(run);
    } else {
        fail("the order of ranks changes host more than the limit of {} times", max_runs);
    }
}

/// One call of Slots::deal.
struct SlotAssigner {
    const Slots& slots;
    std::uint64_t ranks_left;
    HostLoads& loads;
    std::vector<SlotRun>& order;

    std::uint32_t room_on(HostIndex host) const {
        const auto limit = slots.limits.find(host);
        if (limit == slots.limits.end()) return max_job_ranks;
        return limit->second - std::min(limit->second, loads[host]);
    }

    /// Deals until the ranks or the offers run out.
    void fill(std::vector<SlotRun> offers) {
        while (ranks_left > 0 && !offers.empty()) {
            for (SlotRun& offer : offers) {
                const std::uint32_t turn = slots.round_robin ? std::min(offer.count, 1U) : offer.count;
                const std::uint32_t taken = std::min({turn, room_on(offer.host), at_most_a_job(ranks_left)});
                append_run(order, {offer.host, taken});
                loads[offer.host] += taken;
                ranks_left -= taken;
                offer.count = taken == 0 ? 0 : offer.count - taken;
            }
            std::erase_if(offers, [](const SlotRun& offer) { return offer.count == 0; });
        }
    }
};

}  // namespace

std::uint64_t Slots::total() const {
    std::uint64_t sum = 0;
    for (const SlotRun& entry : listed) sum += entry.count;
    return sum;
}

std::uint64_t Slots::unused(const HostLoads& loads) const {
    return Slots{.listed = left_over(listed, loads, 1)}.total();
}

void Slots::gather() {
    std::unordered_map<HostIndex, std::size_t> positions;
    std::vector<SlotRun> gathered;
    for (const SlotRun& entry : listed) {
        const auto [position, is_new] = positions.try_emplace(entry.host, gathered.size());
        if (is_new) gathered.push_back({entry.host, 0});
        std::uint32_t& count = gathered[position->second].count;
        count = at_most_a_job(count + entry.count);
    }
    listed = std::move(gathered);
}

std::uint64_t Slots::period(const HostLoads& loads) const {
    const auto is_idle = [&](const SlotRun& entry) { return loads[entry.host] == 0; };
    const auto is_like_first = [&](const SlotRun& entry) { return entry.count == listed.front().count; };
    if (!limits.empty() || !std::all_of(listed.begin(), listed.end(), is_idle)) return 0;
    return round_robin && std::all_of(listed.begin(), listed.end(), is_like_first) ? listed.size() : total();
}

void Slots::assign_ranks(std::uint64_t ranks, HostLoads& loads, std::vector<SlotRun>& order) const {
    SlotAssigner dealing{*this, ranks, loads, order};
    dealing.fill(left_over(listed, loads, fullest_multiple(listed, loads)));
    for (std::vector<SlotRun> open = listed; dealing.ranks_left > 0; dealing.fill(open)) {
        std::erase_if(open, [&](const SlotRun& entry) { return dealing.room_on(entry.host) == 0; });
        if (open.empty()) {
            fail("max_slots leaves room for {} of {}; raise it or add hosts", ranks - dealing.ranks_left,
                 counted(ranks, "rank"));
        }
    }
}

}  // namespace iolaus::planning
