#include "launcher/options/open_mpi.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/values.hpp"

namespace iolaus::options {
namespace {

using planning::is_among;

/// Open MPI takes any abbreviation of a word. We take those that are long enough to be clear.
std::string spelt_out(const std::string& typed, std::string_view words) {
    std::string word = lower_case(typed);
    const bool is_cache = word == "l1" || word == "l2" || word == "l3";
    if (is_among(word, words) || (word.size() < 3 && !is_cache)) return word;
    for (const std::string_view known : split_words(words)) {
        if (known.starts_with(word)) return std::string(known);
    }
    return word;
}

std::string policy_name(const std::string& typed) {
    return spelt_out(typed, "socket package numa l3cache l2cache l1cache core hwthread board node none slot");
}

std::uint32_t positive_count(std::string_view text) {
    return convert_value(takes::integer(1, most_per_host), {std::string(text)}).count();
}

/// The policy and its modifiers. Commas separate modifiers too, except inside a list of numbers.
std::vector<std::string> policy_parts(std::string_view text) {
    std::vector<std::string> parts(1);
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool in_list = text.substr(at + 1, 1).find_first_of("0123456789") == 0;
        if (text[at] == ':' || (text[at] == ',' && !in_list)) {
            parts.emplace_back();
        } else {
            parts.back() += text[at];
        }
    }
    parts.erase(std::remove(parts.begin() + 1, parts.end(), ""), parts.end());
    return parts;
}

void apply_map_modifier(OptionsBuilder& builder, const std::string& modifier) {
    const std::size_t equals = modifier.find('=');
    const std::string name =
        spelt_out(modifier.substr(0, equals), "oversubscribe nooversubscribe hwtcpus corecpus nolocal");
    const std::string value = equals == modifier.npos ? "" : modifier.substr(equals + 1);
    if (name == "pe") {
        builder.mapping.cpus_to_bind = positive_count(value);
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
        builder.mapping.spans = true;
        builder.hosts.round_robin = true;
        if (builder.mapping.rank_by.empty()) builder.mapping.rank_by = "slot";
    } else if (is_among(name, "display displaydevel displayalloc")) {
        builder.placement.show_map = true;
    } else if (name == "ordered") {
        builder.mapping.binds_in_list_order = true;
    } else if (!is_among(name, "inherit noinherit")) {
        fail(
            "unknown modifier '{}'; use PE=N, PE-LIST=CPUS, OVERSUBSCRIBE, NOOVERSUBSCRIBE, HWTCPUS or NOLOCAL",
            modifier);
    }
}

void apply_ranks_per_object(OptionsBuilder& builder, const std::vector<std::string>& parts) {
    if (parts.size() < 3) fail("expected ppr:N:OBJECT, such as ppr:2:socket");
    const std::uint32_t ranks = positive_count(parts[1]);
    const std::string name = policy_name(parts[2]);
    if (name == "node" || name == "board") return apply_ranks_per_node(builder, ranks);
    if (!hydra_object_name(name))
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

}  // namespace

std::optional<std::string> hydra_object_name(const std::string& name) {
    if (name == "board") return "machine";
    if (is_among(name, "socket package numa l3cache l2cache l1cache core hwthread")) return name;
    return std::nullopt;
}

void apply_ranks_per_node(OptionsBuilder& builder, std::uint32_t ranks) {
    builder.hosts.ranks_per_host = ranks;
    builder.hosts.counts_hosts_once = true;
    builder.mapping.is_by_host = true;
}

void apply_map_by(OptionsBuilder& builder, std::string_view text) {
    const std::vector<std::string> parts = policy_parts(text);
    const std::string policy = policy_name(parts.front());
    std::size_t first_modifier = 1;
    if (const auto object = hydra_object_name(policy)) {
        first_modifier = take_object(parts, *object, builder.placement.map_by);
    } else if (policy == "ppr") {
        apply_ranks_per_object(builder, parts);
        first_modifier = 3;
    } else if (policy == "node") {
        builder.hosts.round_robin = builder.mapping.is_by_host = true;
    } else if (policy == "slot" || policy == "seq") {
        builder.mapping.is_by_host = true;
        builder.hosts.file_is_exact = policy == "seq";
    } else if (policy == "dist") {
        builder.warn("--map-by dist is read as numa: ranks are not sorted by their distance from a device");
        builder.placement.map_by = "numa";
        return;
    } else if (policy.find('=') != policy.npos) {  // a modifier with no policy, as in PE-LIST=0,2
        first_modifier = 0;
    } else if (!policy.empty() && policy != "rankfile") {
        builder.placement.map_by = lower_case(text);
        return;
    }
    for (std::size_t at = first_modifier; at < parts.size(); ++at) apply_map_modifier(builder, parts[at]);
    if (policy == "rankfile" && builder.hosts.rank_file.empty()) fail("expected rankfile:FILE=PATH");
}

void apply_bind_to(OptionsBuilder& builder, std::string_view text) {
    const std::vector<std::string> parts = policy_parts(text);
    const std::string policy = policy_name(parts.front());
    std::optional<std::string> object = hydra_object_name(policy);
    if (policy == "none") object = policy;
    if (is_among(policy, "cpu-list cpulist")) {
        object = "core";
        builder.mapping.binds_in_list_order = true;
    }
    if (!object) {
        builder.placement.bind_to = lower_case(text);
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
    const bool is_known = hydra_object_name(parts.front()) || is_among(parts.front(), "slot node fill span");
    if (!is_known || (parts.size() > 1 && !has_known_modifier)) {
        fail("expected slot, node, fill, span or an object such as core or socket, not '{}'", text);
    }
    builder.mapping.rank_by = parts.back() == "fill" ? "fill" : parts.front();
    builder.mapping.ranks_span = parts.back() == "span";
}

void forget_mapping(OptionsBuilder& builder) {
    builder.hosts.ranks_per_host.reset();
    builder.hosts.ppr_object.clear();
    builder.hosts.round_robin = false;
    builder.placement.map_by.clear();
    builder.placement.ranks_per_object = 0;
    builder.mapping = {.rank_by = builder.mapping.rank_by, .ranks_span = builder.mapping.ranks_span};
}

}  // namespace iolaus::options
