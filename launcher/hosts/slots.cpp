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

/// The free slots of each entry, if each has `times` its listed slots. A host's first entries fill first.
std::vector<SlotRun> free_slots(std::vector<SlotRun> listed, const HostLoads& loads, std::uint64_t times) {
    std::unordered_map<HostIndex, std::uint32_t> unplaced;  // of the ranks of the hosts that have any
    for (SlotRun& entry : listed) {
        std::uint64_t count = entry.count * times;
        if (loads[entry.host] > 0) {
            std::uint32_t& ranks = unplaced.try_emplace(entry.host, loads[entry.host]).first->second;
            const std::uint32_t used = std::min(ranks, at_most_a_job(count));
            ranks -= used;
            count -= used;
        }
        entry.count = at_most_a_job(count);
    }
    return listed;
}

/// The highest ratio of ranks to slots on any host, rounded up.
std::uint64_t fullest_multiple(const std::vector<SlotRun>& listed, const HostLoads& loads) {
    std::unordered_map<HostIndex, std::uint64_t> slots;
    for (const SlotRun& entry : listed) {
        if (loads[entry.host] > 0) slots[entry.host] += entry.count;
    }
    std::uint64_t multiple = 1;
    for (const auto& [host, count] : slots) multiple = std::max(multiple, (loads[host] + count - 1) / count);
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

/// The state of one call of Slots::assign_ranks.
struct SlotAssigner {
    const Slots& slots;
    std::uint64_t ranks_left;
    HostLoads& loads;
    std::vector<SlotRun>& order;
    std::uint32_t turn_width = 1;

    std::uint32_t room_on(HostIndex host) const {
        const auto limit = slots.limits.find(host);
        if (limit == slots.limits.end()) return max_job_ranks;
        return limit->second - std::min(limit->second, loads[host]);
    }

    /// Assigns ranks to `offers` until either runs out.
    void fill(std::vector<SlotRun> offers) {
        while (ranks_left > 0 && !offers.empty()) {
            for (SlotRun& offer : offers) {
                const bool takes_turns = slots.round_robin && offers.size() > 1;
                const std::uint32_t turn = takes_turns ? std::min(offer.count, turn_width) : offer.count;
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
    return Slots{.listed = free_slots(listed, loads, 1)}.total();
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
    if (!limits.empty() || spreads_excess || span_width > 0 ||
        !std::all_of(listed.begin(), listed.end(), is_idle))
        return 0;
    return round_robin && std::all_of(listed.begin(), listed.end(), is_like_first) ? listed.size() : total();
}

Slots Slots::with_excess(std::uint64_t ranks, const HostLoads& loads) const {
    // By node, Open MPI ignores the slots once it has to exceed them.
    Slots shares{.listed = free_slots(listed, loads, round_robin ? 0 : 1), .round_robin = round_robin};
    const std::uint64_t excess = ranks - shares.total();
    for (std::size_t index = 0; index < listed.size(); ++index) {
        shares.listed[index].count +=
            at_most_a_job(excess / listed.size() + (index < excess % listed.size() ? 1 : 0));
    }
    return shares;
}

Slots Slots::spanned(std::uint64_t ranks) const {
    const std::uint64_t objects = listed.size() * span_width;
    std::uint64_t rest = ranks % objects;
    Slots shares{.listed = listed};
    for (SlotRun& share : shares.listed) {
        const std::uint64_t extra = std::min<std::uint64_t>(rest, span_width);
        share.count = at_most_a_job(ranks / objects * span_width + extra);
        rest -= extra;
    }
    return shares;
}

void Slots::fill_once(std::uint32_t width, HostLoads& loads, std::vector<SlotRun>& order) const {
    SlotAssigner{*this, total(), loads, order, width}.fill(listed);
}

void Slots::assign_ranks(std::uint64_t ranks, HostLoads& loads, std::vector<SlotRun>& order) const {
    SlotAssigner assigner{*this, ranks, loads, order};
    if (are_for_each_block) {
        std::vector<SlotRun> with_room = listed;
        std::erase_if(with_room, [&](const SlotRun& entry) {
            const auto own = replaced.find(entry.host);
            return own != replaced.end() && loads[entry.host] >= own->second;
        });
        assigner.fill(std::move(with_room));
    } else {
        assigner.fill(free_slots(listed, loads, fullest_multiple(listed, loads)));
    }
    for (std::vector<SlotRun> open = listed; assigner.ranks_left > 0; assigner.fill(open)) {
        std::erase_if(open, [&](const SlotRun& entry) { return assigner.room_on(entry.host) == 0; });
        if (open.empty()) {
            fail("max_slots leaves room for {} of {}; raise it or add hosts", ranks - assigner.ranks_left,
                 counted(ranks, "rank"));
        }
        // The last host with room takes all the rest in one step.
        const auto is_first_host = [&](const SlotRun& entry) { return entry.host == open.front().host; };
        if (std::all_of(open.begin(), open.end(), is_first_host)) open.front().count = max_job_ranks;
    }
}

}  // namespace iolaus::planning
