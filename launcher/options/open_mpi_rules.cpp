// Works out what Open MPI's placement options mean together.
#include <algorithm>

#include "base/error.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/open_mpi.hpp"

namespace iolaus::options {
namespace {

using planning::is_among;

/// PE=N binds each rank to N cores in a row, or to N hardware threads.
void bind_to_cpus(OptionsBuilder& builder) {
    std::string& bind_to = builder.placement.bind_to;
    if (!builder.placement.cpus_per_rank) builder.placement.cpus_per_rank = builder.mapping.cpus_to_bind;
    if (bind_to.empty()) bind_to = builder.placement.hwthreads_as_cpus ? "hwthread" : "core";
    if (bind_to != "core" && bind_to != "hwthread") return;
    // Stepping by one CPU at a time would make the ranks overlap.
    if (is_among(builder.placement.map_by, "core hwthread") && builder.placement.ranks_per_object == 0) {
        builder.placement.map_by.clear();
    }
    bind_to += fmt::format(":{}", builder.mapping.cpus_to_bind);
}

void resolve_numbering(OptionsBuilder& builder) {
    const std::string& order = builder.mapping.rank_by;
    if (order.empty()) return;
    builder.hosts.numbering =
        order == "node" || order == "span" ? RankNumbering::by_host : RankNumbering::by_slot;
    builder.placement.rank_by = order == "fill" ? "core" : hydra_object_name(order).value_or("");
    const auto object = hydra_object_name(order == "span" ? builder.placement.map_by : order);
    if (!builder.mapping.ranks_span || !object || *object == "machine") return;
    builder.hosts.numbering = RankNumbering::by_host;
    builder.hosts.numbering_object = builder.placement.rank_by = *object;
}

bool has_counts_or_hosts(const OptionsBuilder& builder) {
    const HostRequest& hosts = builder.hosts;
    const auto is_counted = [](const BlockBuilder& block) { return block.ranks || !block.hosts.empty(); };
    return std::any_of(builder.block_builders.begin(), builder.block_builders.end(), is_counted) ||
           hosts.ranks_per_host || !(hosts.file + hosts.list + hosts.rank_file + hosts.ppr_object).empty();
}

bool follows_open_mpi(const OptionsBuilder& builder) {
    const PlacementRequest& placement = builder.placement;
    if (placement.intel || !placement.depths.empty() || !builder.hosts.rank_file.empty()) return false;
    if (builder.dialect->binding == BindingRules::open_mpi) return true;
    return builder.mapping.is_from_parameter && !(placement.map_by + placement.bind_to).empty();
}

void use_open_mpi_policy(OptionsBuilder& builder, const OpenMpiPolicy& policy) {
    PlacementRequest& placement = builder.placement;
    placement.hwthreads_as_cpus |= policy.bind_to == "hwthread";
    builder.hosts.counts_hwthreads |= placement.hwthreads_as_cpus;
    if (policy.cpus_per_rank > 0 && !placement.cpus_per_rank) placement.cpus_per_rank = policy.cpus_per_rank;
    // All ranks share the CPUs of --cpu-set, unless each is to have its own.
    const bool shares_cpu_set =
        !placement.cpu_set.empty() && !builder.mapping.binds_in_list_order && policy.cpus_per_rank == 0;
    if (builder.mapping.spans && !policy.map_by.empty() && policy.map_by != "machine") {
        builder.hosts.span_object = policy.map_by;
        builder.hosts.round_robin = false;
    }
    placement.map_by.clear();
    if (policy.bind_to == "none" || shares_cpu_set) {
        placement.bind_to = "none";
        return;
    }
    builder.hosts.cores_per_rank = policy.cpus_per_rank;
    placement.bind_to.clear();
    placement.open_mpi = {policy};
}

}  // namespace

std::optional<OpenMpiPolicy> open_mpi_policy(const OptionsBuilder& builder) {
    const PlacementRequest& placement = builder.placement;
    const OpenMpiMapping& mapping = builder.mapping;
    const auto is_known = [](const std::string& name) {
        return name.empty() || name == "machine" || hydra_object_name(name);
    };
    if (!is_known(placement.map_by) || !(is_known(placement.bind_to) || placement.bind_to == "none"))
        return std::nullopt;
    OpenMpiPolicy policy{placement.map_by, placement.bind_to, mapping.cpus_to_bind, placement.ranks_per_object};
    if (policy.map_by.empty() && (mapping.is_by_host || mapping.binds_in_list_order)) policy.map_by = "machine";
    if (policy.bind_to.empty() && mapping.binds_in_list_order)
        policy.bind_to = placement.hwthreads_as_cpus ? "hwthread" : "core";
    return policy;
}

void resolve_open_mpi_placement(OptionsBuilder& builder) {
    PlacementRequest& placement = builder.placement;
    resolve_numbering(builder);
    placement.open_mpi.clear();  // A spawn starts from the first job's placement.
    if (follows_open_mpi(builder)) {
        if (const auto policy = open_mpi_policy(builder)) return use_open_mpi_policy(builder, *policy);
    }
    if (builder.mapping.cpus_to_bind > 0) bind_to_cpus(builder);
    if (placement.bind_to.empty() && builder.hosts.ppr_implies_binding)
        placement.bind_to = builder.hosts.ppr_object;
    // --use-hwthread-cpus alone starts a rank for each hardware thread.
    if (placement.hwthreads_as_cpus && builder.mapping.cpus_to_bind == 0 &&
        !builder.hosts.rules.default_host_has_cores && !has_counts_or_hosts(builder)) {
        builder.hosts.ppr_object = "hwthread";
        builder.hosts.ppr_is_implied = true;
        placement.ranks_per_object = 1;
    }
}

}  // namespace iolaus::options
