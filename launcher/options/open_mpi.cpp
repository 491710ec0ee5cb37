#include "launcher/options/open_mpi.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/values.hpp"

namespace iolaus::options {
namespace {

using planning::is_among;

/// Hydra's name for a part of a host that Open MPI knows, or nothing.
std::optional<std::string> object_named(const std::string& name) {
    if (name == "board") return "machine";
    if (is_among(name, "socket package numa l3cache l2cache l1cache core hwthread")) return name;
    return std::nullopt;
}

/// Hydra's names are case-sensitive, but Open MPI's users also write them in capitals.
std::string policy_name(const std::string& typed) {
    const bool has_small_letter =
        std::any_of(typed.begin(), typed.end(), [](char c) { return c >= 'a' && c <= 'z'; });
    return has_small_letter ? typed : lower_case(typed);
}

std::uint32_t positive_count(std::string_view text) {
    return convert_value(takes::integer(1, most_per_host), {std::string(text)}).count();
}

/// The policy and its modifiers. Commas separate modifiers too, except inside a list of numbers.
std::vector<std::string> policy_parts(std::string_view text) {
    std::vector<std::string> parts(1);
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool in_list = text.find_first_of("0123456789", at + 1) == at + 1;
        if (text[at] == ':' || (text[at] == ',' && !in_list)) {
            parts.emplace_back();
        } else {
            parts.back() += text[at];
        }
    }
    return parts;
}

void apply_map_modifier(OptionsBuilder& builder, const std::string& modifier) {
    const std::size_t equals = modifier.find('=');
    const std::string name = lower_case(modifier.substr(0, equals));
    const std::string value = equals == modifier.npos ? "" : modifier.substr(equals + 1);
    if (name == "pe") {
        builder.cpus_to_bind = positive_count(value);
    } else if (name == "pe-list" && !value.empty()) {
        builder.placement.cpu_set = value;
    } else if (name == "file" && !value.empty()) {
        builder.hosts.rank_file = value;
    } else if (name == "oversubscribe") {
        builder.placement.oversubscribe = Oversubscribe::allow;
    } else if (name == "nooversubscribe") {
        builder.placement.oversubscribe = Oversubscribe::refuse;
    } else if (name == "hwtcpus" || name == "corecpus") {
        builder.placement.hwthreads_as_cpus = name == "hwtcpus";
    } else if (name == "nolocal") {
        builder.hosts.skip_launch_host = true;
    } else if (name == "span") {
        builder.hosts.round_robin = true;
        if (builder.rank_by.empty()) builder.rank_by = "slot";
    } else if (name == "display") {
        builder.placement.show_map = true;
    } else if (!is_among(name, "inherit ordered")) {
        fail(
            "unknown modifier '{}'; use PE=N, PE-LIST=CPUS, OVERSUBSCRIBE, NOOVERSUBSCRIBE, HWTCPUS or NOLOCAL",
            modifier);
    }
}

void apply_ranks_per_object(OptionsBuilder& builder, const std::vector<std::string>& parts) {
    if (parts.size() < 3) fail("expected ppr:N:OBJECT, such as ppr:2:socket");
    const std::uint32_t ranks = positive_count(parts[1]);
    const std::string name = lower_case(parts[2]);
    if (name == "node" || name == "board") return apply_ranks_per_node(builder, ranks);
    if (!object_named(name))
        fail("ppr counts by node, socket, numa, a cache, core or hwthread, not '{}'", parts[2]);
    builder.hosts.ppr_object = builder.placement.map_by = name;
    builder.placement.ranks_per_object = ranks;
}

/// An object with Hydra's count keeps it. Returns the index of the first modifier.
std::size_t take_object(const std::vector<std::string>& parts, const std::string& object, std::string& into) {
    const bool has_count = parts.size() > 1 && parts[1].find_first_not_of("-0123456789") == std::string::npos;
    into = has_count ? object + ":" + parts[1] : object;
    return has_count ? 2 : 1;
}

/// PE=N binds each rank to N cores in a row, or to N hardware threads.
void bind_to_cpus(OptionsBuilder& builder) {
    std::string& bind_to = builder.placement.bind_to;
    if (!builder.placement.cpus_per_rank) builder.placement.cpus_per_rank = builder.cpus_to_bind;
    if (bind_to.empty()) bind_to = builder.placement.hwthreads_as_cpus ? "hwthread" : "core";
    if (bind_to != "core" && bind_to != "hwthread") return;
    // Stepping by one CPU at a time would make the ranks overlap.
    if (is_among(builder.placement.map_by, "core hwthread") && builder.placement.ranks_per_object == 0) {
        builder.placement.map_by.clear();
    }
    bind_to += fmt::format(":{}", builder.cpus_to_bind);
}

void resolve_numbering(OptionsBuilder& builder) {
    const std::string& order = builder.rank_by;
    if (order.empty()) return;
    builder.hosts.numbering =
        order == "node" || order == "span" ? RankNumbering::by_host : RankNumbering::by_slot;
    builder.placement.rank_by = order == "fill" ? "core" : object_named(order).value_or("");
}

bool has_counts_or_hosts(const OptionsBuilder& builder) {
    const HostRequest& hosts = builder.hosts;
    const auto is_counted = [](const BlockBuilder& block) { return block.ranks || !block.hosts.empty(); };
    return std::any_of(builder.block_builders.begin(), builder.block_builders.end(), is_counted) ||
           hosts.ranks_per_host || !(hosts.file + hosts.list + hosts.rank_file + hosts.ppr_object).empty();
}

}  // namespace

void apply_ranks_per_node(OptionsBuilder& builder, std::uint32_t ranks) {
    builder.hosts.ranks_per_host = ranks;
    builder.hosts.counts_hosts_once = true;
}

void apply_map_by(OptionsBuilder& builder, std::string_view text) {
    const std::vector<std::string> parts = policy_parts(text);
    const std::string policy = policy_name(parts.front());
    std::size_t first_modifier = 1;
    if (const auto object = object_named(policy)) {
        first_modifier = take_object(parts, *object, builder.placement.map_by);
    } else if (policy == "ppr") {
        apply_ranks_per_object(builder, parts);
        first_modifier = 3;
    } else if (policy == "node") {
        builder.hosts.round_robin = true;
    } else if (policy.find('=') != policy.npos) {  // a modifier with no policy, as in PE-LIST=0,2
        first_modifier = 0;
    } else if (!policy.empty() && !is_among(policy, "slot seq rankfile")) {
        builder.placement.map_by = text;
        return;
    }
    for (std::size_t at = first_modifier; at < parts.size(); ++at) apply_map_modifier(builder, parts[at]);
    if (policy == "rankfile" && builder.hosts.rank_file.empty()) fail("expected rankfile:FILE=PATH");
}

void apply_bind_to(OptionsBuilder& builder, std::string_view text) {
    const std::vector<std::string> parts = policy_parts(text);
    const std::string policy = policy_name(parts.front());
    std::optional<std::string> object = object_named(policy);
    if (policy == "none") object = policy;
    if (is_among(policy, "cpu-list cpulist")) object = "core";
    if (!object) {
        builder.placement.bind_to = text;
        return;
    }
    for (std::size_t at = take_object(parts, *object, builder.placement.bind_to); at < parts.size(); ++at) {
        const std::string modifier = lower_case(parts[at]);
        if (modifier == "overload-allowed" || modifier == "overload") {
            builder.placement.oversubscribe = Oversubscribe::allow;
        } else if (modifier == "no-overload") {
            builder.placement.oversubscribe = Oversubscribe::refuse;
        } else if (modifier == "report") {
            builder.placement.report_bindings = true;
        } else if (!is_among(modifier, "if-supported ordered")) {
            fail("expected a count, overload-allowed, no-overload or report after '{}:', not '{}'",
                 parts.front(), parts[at]);
        }
    }
}

void apply_rank_by(OptionsBuilder& builder, std::string_view text) {
    const std::vector<std::string> parts = policy_parts(lower_case(text));
    const bool has_known_modifier = parts.size() == 2 && is_among(parts.back(), "fill span");
    const bool is_known = object_named(parts.front()) || is_among(parts.front(), "slot node fill span");
    if (!is_known || (parts.size() > 1 && !has_known_modifier)) {
        fail("expected slot, node, fill, span or an object such as core or socket, not '{}'", text);
    }
    builder.rank_by = parts.back() == "fill" ? "fill" : parts.front();
}

void resolve_open_mpi_placement(OptionsBuilder& builder) {
    PlacementRequest& placement = builder.placement;
    resolve_numbering(builder);
    if (builder.cpus_to_bind > 0) bind_to_cpus(builder);
    if (placement.bind_to.empty()) placement.bind_to = builder.hosts.ppr_object;
    // --use-hwthread-cpus alone starts a rank for each hardware thread.
    if (placement.hwthreads_as_cpus && builder.cpus_to_bind == 0 && !has_counts_or_hosts(builder)) {
        builder.hosts.ppr_object = "hwthread";
        builder.hosts.ppr_is_implied = true;
        placement.ranks_per_object = 1;
    }
}

}  // namespace iolaus::options
