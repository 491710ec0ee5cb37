#include "launcher/hosts/host_directory.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "launcher/hosts/limits.hpp"

namespace iolaus::planning {
namespace {

/// One proxy serves all the entries of a host, so they must agree.
void adopt_setting(std::string& held, const std::string& given, std::string_view key, const HostList& list,
                   const HostEntry& entry) {
    if (given.empty() || given == held) return;
    if (!held.empty()) {
        const std::string line = entry.line == 0 ? "" : fmt::format(":{}", entry.line);
        fail("{}{}: {} has {}={} here but {}={} earlier; keep one", list.source, line, entry.name, key, given,
             key, held);
    }
    held = given;
}

/// Calls `visit(host, ranks)`, for a host perhaps several times, without walking the ranks.
template <typename Visit>
void for_each_host_share(const RankLayout& layout, Visit visit) {
    std::uint64_t length = 0;
    for (const RankLayout::Block& block : layout.cycle()) length += std::uint64_t{block.hosts} * block.each;
    if (length == 0) return;
    const auto whole_cycles = static_cast<std::uint32_t>(layout.size() / length);
    auto rest = static_cast<std::uint32_t>(layout.size() % length);
    for (const RankLayout::Block& block : layout.cycle()) {
        for (HostId host = block.first_host; host < block.first_host + block.hosts; ++host) {
            const std::uint32_t extra = std::min(rest, block.each);
            rest -= extra;
            visit(host, whole_cycles * block.each + extra);
        }
    }
}

bool uses_only_launch_host(const std::vector<SlotRun>& cycle, std::uint32_t ranks) {
    for (const SlotRun& run : cycle) {
        if (ranks == 0) break;
        if (run.host != launch_host_index) return false;
        ranks -= std::min(run.count, ranks);
    }
    return true;
}

}  // namespace

HostDirectory::HostDirectory(LaunchHost launch_host, Forked forked, std::optional<SlurmLaunchNode> slurm_node)
    : launch_host_(std::move(launch_host)),
      forked_(forked),
      slurm_node_(std::move(slurm_node)),
      named_{{.host = {.name = launch_host_.name(), .is_local = true}, .id = 0}},
      loads_{0},
      used_{named_.front().host},
      index_by_id_{launch_host_index} {}

void HostDirectory::remove_launch_host(HostList& list) {
    launch_host_.note_names(list);
    std::erase_if(list.entries, [this](const HostEntry& entry) { return launch_host_.is_called(entry.name); });
}

Slots HostDirectory::enter(const HostList& list) {
    launch_host_.note_names(list);
    if (index_by_key_.empty()) {  // the first list is usually the only one, and may be long
        index_by_key_.reserve(list.entries.size());
        named_.reserve(list.entries.size() + 1);
    }
    Slots slots;
    slots.listed.reserve(list.entries.size());
    for (const HostEntry& entry : list.entries) {
        const HostIndex index = index_of(entry.name);
        adopt_setting(named_[index].host.user, entry.user, "user", list, entry);
        adopt_setting(named_[index].host.binding, entry.binding, "binding", list, entry);
        slots.listed.push_back({index, entry.slots});
        slots.are_stated |= entry.states_slots;
        if (entry.max_slots != 0)
            slots.limits[index] = std::min(slots.limits[index] + entry.max_slots, max_job_ranks);
    }
    return slots;
}

std::vector<std::string> HostDirectory::distinct_names(Slots slots) const {
    slots.gather();
    std::vector<std::string> names;
    names.reserve(slots.listed.size());
    for (const SlotRun& entry : slots.listed) names.push_back(named_[entry.host].host.name);
    return names;
}

HostIndex HostDirectory::index_of(const std::string& name) {
    const auto [known, is_new] =
        index_by_key_.try_emplace(host_key(name), static_cast<HostIndex>(named_.size()));
    if (!is_new) return known->second;

    // Under the fork launcher a second name is a second host: that is how one machine imitates several.
    const bool may_be_launch_host =
        forked_ == Forked::launch_host || (forked_ == Forked::every_host && !launch_host_is_listed_);
    if (may_be_launch_host && launch_host_.is_called(name)) {
        if (!launch_host_is_listed_) named_.front().host.name = name;
        launch_host_is_listed_ = true;
        known->second = launch_host_index;
    } else {
        named_.push_back({.host = {.name = name, .is_local = forked_ == Forked::every_host}});
        loads_.push_back(0);
    }
    return known->second;
}

HostId HostDirectory::id_of(HostIndex index) {
    NamedHost& named = named_[index];
    if (!named.id) {
        named.id = static_cast<HostId>(used_.size());
        used_.push_back(named.host);
        index_by_id_.push_back(index);
    }
    return *named.id;
}

/// The root proxy starts with the first job, and keeps the name that the launch host has then.
void HostDirectory::settle_launch_host(const std::vector<SlotRun>& cycle, std::uint32_t ranks) {
    NamedHost& here = named_[launch_host_index];
    used_.front() = here.host;
    if (!slurm_node_ || (slurm_node_->is_in_step && uses_only_launch_host(cycle, ranks))) return;
    // Slurm gives fabric credentials, signals and accounting to a step, so all ranks must share one. The
    // launch host gets a second proxy, from srun, and the root proxy runs no rank.
    here.host.name = slurm_node_->name;
    here.host.is_local = false;
    here.id.reset();
}

RankLayout HostDirectory::occupy(const std::vector<SlotRun>& cycle, std::uint32_t ranks) {
    if (!std::exchange(has_planned_, true)) settle_launch_host(cycle, ranks);

    RankLayout layout;
    layout.set_size(ranks);
    for (const SlotRun& run : cycle) {
        if (ranks == 0) break;
        const std::uint32_t count = std::min(run.count, ranks);
        layout.append(id_of(run.host), count);
        ranks -= count;
    }
    for_each_host_share(layout,
                        [this](HostId host, std::uint32_t count) { loads_[index_by_id_[host]] += count; });
    return layout;
}

std::vector<SlotRun> HostDirectory::order_of(const RankLayout& layout) const {
    std::vector<SlotRun> order;
    for (std::uint32_t left = layout.size(); left > 0;) {
        for (const RankLayout::Block& block : layout.cycle()) {
            for (HostId host = block.first_host; host < block.first_host + block.hosts && left > 0; ++host)
                left -= order.emplace_back(SlotRun{index_by_id_[host], std::min(left, block.each)}).count;
        }
    }
    return order;
}

void HostDirectory::release(const RankLayout& layout) {
    for_each_host_share(layout,
                        [this](HostId host, std::uint32_t count) { loads_[index_by_id_[host]] -= count; });
}

}  // namespace iolaus::planning
