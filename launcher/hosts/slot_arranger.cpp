#include "launcher/hosts/slot_arranger.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/object_count.hpp"

namespace iolaus::planning {
namespace {

bool is_on_launch_host(const SlotRun& entry) {
    return entry.host == launch_host_index;
}

void sort_by_slots(Slots& slots, HostOrder order) {
    if (order == HostOrder::as_listed) return;
    std::stable_sort(slots.listed.begin(), slots.listed.end(), [&](const SlotRun& one, const SlotRun& other) {
        return order == HostOrder::ascending ? one.count < other.count : one.count > other.count;
    });
}

}  // namespace

/// The steps are in Hydra's order: drop the launch host, overwrite the slots, sort.
Slots SlotArranger::arrange(HostList& list, HostSource source, const BlockMapping& mapping) {
    const HostRequest& request = mapping.request;
    if (request.skip_launch_host) directory_.remove_launch_host(list);
    if (list.entries.empty()) fail("-skip-launch-node leaves no host; list another with -hosts or -f");

    Slots slots = directory_.enter(list);
    const bool is_local_job = std::all_of(slots.listed.begin(), slots.listed.end(), is_on_launch_host);
    if (request.rules.gathers_hosts && request.sets_slots()) {
        for (std::size_t index = 0; index < list.entries.size(); ++index) {
            const HostEntry& entry = list.entries[index];
            if (entry.states_slots || source == HostSource::list)
                slots.replaced[slots.listed[index].host] += entry.slots;
        }
    }
    if (std::string text = apply_slot_rules(list, source, request, is_local_job, cores_); !text.empty()) {
        warning_ = std::move(text);
    }
    for (std::size_t index = 0; index < list.entries.size(); ++index) {
        slots.listed[index].count = list.entries[index].slots;
        slots.are_stated |= list.entries[index].states_slots;
    }
    slots.round_robin = request.round_robin;
    const bool is_exact = source == HostSource::file && request.file_is_exact;
    const bool gathers = request.rules.gathers_hosts && !is_exact;
    if (request.counts_hosts_once || !request.ppr_object.empty() || gathers) slots.gather();
    if (gathers) std::stable_partition(slots.listed.begin(), slots.listed.end(), is_on_launch_host);

    if (request.sets_slots() && is_exact && request.rules.all_hosts_have_cores) {
        warning_ = "the ranks per host are ignored beside -machinefile, as in Intel MPI; use -f";
    } else if (request.sets_slots()) {
        overwrite_slots(slots, list, source, mapping, is_local_job);
    } else if (request.cores_per_rank > 1) {
        const std::uint32_t fitting =
            cores_.count(request.counts_hwthreads, is_local_job) / request.cores_per_rank;
        for (SlotRun& entry : slots.listed) entry.count = std::clamp(fitting, 1U, entry.count);
    }
    slots.spreads_excess = request.rules.spreads_excess && gathers && !request.sets_slots();
    if (!request.span_object.empty() && slots.limits.empty())
        slots.span_width = count_objects(request.span_object, is_local_job);
    if (!request.numbering_object.empty())
        slots.numbering_width = std::max(count_objects(request.numbering_object, is_local_job), 1U);
    if (slots.round_robin || slots.span_width > 0) slots.gather();
    sort_by_slots(slots, request.order);
    return slots;
}

void SlotArranger::overwrite_slots(Slots& slots, const HostList& list, HostSource source,
                                   const BlockMapping& mapping, bool is_local_job) {
    const HostRequest& request = mapping.request;
    std::uint64_t each = request.ranks_per_host.value_or(1);
    if (!request.ppr_object.empty()) {
        each = std::uint64_t{mapping.ranks_per_object} * count_objects(request.ppr_object, is_local_job);
    }
    // Intel MPI gives a host its ranks each time that a list names it.
    const bool counts_mentions = request.rules.all_hosts_have_cores && source == HostSource::list &&
                                 slots.listed.size() == list.entries.size();
    for (std::size_t index = 0; index < slots.listed.size(); ++index) {
        const std::uint64_t count = each * (counts_mentions ? list.entries[index].mentions : 1);
        if (count == 0 || count > max_host_slots)
            fail("a host takes from 1 to {} ranks, not {}", max_host_slots, count);
        slots.listed[index].count = static_cast<std::uint32_t>(count);
    }
    slots.are_stated = true;
    slots.are_for_each_block = request.rules.gathers_hosts;
}

}  // namespace iolaus::planning
