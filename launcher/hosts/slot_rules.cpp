#include "launcher/hosts/slot_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/object_count.hpp"

namespace iolaus::planning {
namespace {

std::uint32_t default_slots(const HostRequest& request, bool is_local_job, CoreCounter& cores) {
    if (request.default_slots.empty()) return cores.count(request.counts_hwthreads, is_local_job);
    const std::optional<std::uint32_t> number = parse_number<std::uint32_t>(request.default_slots);
    return number ? *number : count_objects(request.default_slots, is_local_job);
}

}  // namespace

std::uint32_t CoreCounter::count(bool hwthreads, bool is_local_job) {
    std::optional<std::uint32_t>& known = counts_[hwthreads ? 1 : 0][is_local_job ? 1 : 0];
    if (!known) known = count_objects(hwthreads ? "hwthread" : "core", is_local_job);
    if (!is_local_job && assumed_cores_ == 0)
        assumed_cores_ = hwthreads ? count_objects("core", false) : *known;
    return *known;
}

std::string apply_slot_rules(HostList& list, HostSource source, const HostRequest& request, bool is_local_job,
                             CoreCounter& cores) {
    const SlotRules& rules = request.rules;
    if (source == HostSource::allocation || (source == HostSource::file && request.file_is_exact)) return {};
    const bool is_overwritten = request.sets_slots();
    const auto give_cores = [&](HostEntry& entry, std::uint64_t times) {
        const std::uint64_t each = is_overwritten ? 1 : default_slots(request, is_local_job, cores);
        entry.slots = static_cast<std::uint32_t>(std::min<std::uint64_t>(each * times, max_host_slots));
        entry.states_slots = true;
    };
    std::string warning;
    if (source == HostSource::nothing) {
        if (rules.default_host_has_cores) give_cores(list.entries.front(), 1);
    } else if (rules.all_hosts_have_cores) {
        for (HostEntry& entry : list.entries) {
            const std::uint32_t stated = entry.slots == entry.mentions ? 0 : entry.slots;
            give_cores(entry, source == HostSource::list ? entry.mentions : 1);
            if (stated == 0 || stated == entry.slots || is_overwritten) continue;
            warning = fmt::format("{}: the slots are ignored, as in Intel MPI; use -ppn or -machinefile",
                                  list.source);
        }
    } else if (rules.bare_lines_have_cores && source == HostSource::file) {
        std::unordered_map<std::string, std::uint32_t> entries_of_host;
        for (const HostEntry& entry : list.entries) ++entries_of_host[host_key(entry.name)];
        for (HostEntry& entry : list.entries) {
            if (!entry.states_slots && entries_of_host[host_key(entry.name)] == 1) give_cores(entry, 1);
        }
    }
    return warning;
}

}  // namespace iolaus::planning
