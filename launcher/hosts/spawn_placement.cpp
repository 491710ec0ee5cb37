#include "launcher/hosts/spawn_placement.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/object_count.hpp"
#include "launcher/options/open_mpi.hpp"

namespace iolaus::planning {
namespace {

/// Returns whether any command has the key.
bool apply_info_key(const SpawnRequest& request, const std::string& key, options::OptionsBuilder& builder,
                    void (*apply)(options::OptionsBuilder&, std::string_view)) {
    for (const SpawnRequest::App& command : request.commands) {
        const auto found = command.info.find(key);
        if (found == command.info.end()) continue;
        try {
            apply(builder, found->second);
        } catch (const Error& error) {
            fail("the info key {}: {}", key, error.what());
        }
        return true;
    }
    return false;
}

void replace_map_by(options::OptionsBuilder& builder, std::string_view text) {
    builder.placement.map_by.clear();
    builder.placement.ranks_per_object = 0;
    options::apply_map_by(builder, text);
    if (!builder.hosts.rank_file.empty()) fail("a spawn takes no rank file; use the key host or hostfile");
}

}  // namespace

SpawnPlacement::SpawnPlacement(const SpawnRequest& request, const Options& options) {
    options::OptionsBuilder builder;
    builder.placement = options.placement;
    builder.hosts.numbering = options.hosts.numbering;
    bool has_keys = apply_info_key(request, "map_by", builder, replace_map_by);
    has_keys |= apply_info_key(request, "bind_to", builder, options::apply_bind_to);
    has_keys |= apply_info_key(request, "rank_by", builder, options::apply_rank_by);
    builder.block_builders.emplace_back().ranks = 1;  // a spawn always has a count, so none is implied
    if (has_keys) options::resolve_open_mpi_placement(builder);
    placement_ = std::move(builder.placement);
    hosts_ = std::move(builder.hosts);
}

Slots SpawnPlacement::rearrange(Slots slots) const {
    if (hosts_.round_robin || has_ppr()) {
        slots.gather();
        slots.round_robin = hosts_.round_robin;
    }
    const auto is_launch_host = [](const SlotRun& entry) { return entry.host == launch_host_index; };
    if (hosts_.skip_launch_host) std::erase_if(slots.listed, is_launch_host);
    if (slots.listed.empty()) fail("the info key map_by: NOLOCAL leaves no host; name one with the key host");
    if (!has_ppr()) return slots;

    std::uint64_t each = hosts_.ranks_per_host.value_or(0);
    if (!hosts_.ppr_object.empty()) {
        const bool is_local_job = std::all_of(slots.listed.begin(), slots.listed.end(), is_launch_host);
        each = std::uint64_t{placement_.ranks_per_object} * count_objects(hosts_.ppr_object, is_local_job);
    }
    if (each > max_host_slots) fail("a host takes from 1 to {} ranks, not {}", max_host_slots, each);
    for (SlotRun& entry : slots.listed) entry.count = static_cast<std::uint32_t>(each);
    return slots;
}

}  // namespace iolaus::planning
