#include "launcher/options/builder.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/options/block_mappings.hpp"
#include "launcher/options/blocks.hpp"
#include "launcher/options/gtool.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/open_mpi.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

/// Beside -n, -N is Open MPI's ranks per host. Alone it is Hydra's -n, which ignores letter case.
void resolve_capital_n(OptionsBuilder& builder) {
    const bool has_other_per_host = builder.hosts.ranks_per_host.has_value();
    for (BlockBuilder& block : builder.block_builders) {
        if (!block.capital_n) continue;
        const std::uint32_t count = *block.capital_n;
        if (!block.ranks) {
            block.ranks = count;
            if (!has_other_per_host) builder.bare_capital_n = count;
            continue;
        }
        if (count == 0 || count > most_per_host) {
            fail("-N beside -n means ranks per host, from 1 to {}", most_per_host);
        }
        if (const std::uint32_t other = builder.hosts.ranks_per_host.value_or(count); other != count) {
            fail("-N beside -n means {} ranks per host, but another option gives {}", count, other);
        }
        apply_ranks_per_node(builder, count);
    }
}

/// If several blocks have -host, each list is for its own block. A single one is treated like -hosts.
void resolve_host_lists(OptionsBuilder& builder) {
    HostRequest& hosts = builder.hosts;
    std::vector<std::string*> lists;
    for (BlockBuilder& block : builder.block_builders) {
        if (!block.hosts.empty()) lists.push_back(&block.hosts);
    }
    if (lists.size() == 1) {
        // A rank file places the ranks itself, so the list only names the job's hosts.
        if (builder.source_of_block_hosts > builder.source_of_hosts ||
            !hosts.rank_file.empty()) {  // it covers all blocks, as in Hydra
            hosts.list = std::exchange(*lists.front(), {});
            hosts.file.clear();
        } else if (builder.source_of_block_hosts < builder.source_of_hosts &&
                   builder.block_builders.size() == 1) {
            lists.front()->clear();  // a config file's, which the command line overrules
        }
    }
}

/// A file that another launcher's variable names has that launcher's slots in every dialect.
void resolve_default_host_file(OptionsBuilder& builder) {
    HostRequest& hosts = builder.hosts;
    if (!hosts.file.empty() || !hosts.list.empty()) return;
    const auto names_hosts = [](const BlockBuilder& block) { return block.names_hosts(); };
    const bool has_block_hosts =
        std::any_of(builder.block_builders.begin(), builder.block_builders.end(), names_hosts);
    if (!builder.intel_host_file.empty()) {
        hosts.file = builder.intel_host_file;
        hosts.rules.all_hosts_have_cores |= !has_block_hosts;
        hosts.rules.blocks_take_one_slot |= !has_block_hosts;
    } else {
        hosts.file = builder.default_host_file;
        hosts.file_yields_to_allocation = builder.default_host_file_is_parameter;
        hosts.rules.bare_lines_have_cores |= builder.default_host_file_is_parameter;
    }
}

void resolve_slots_of_blocks(OptionsBuilder& builder) {
    HostRequest& hosts = builder.hosts;
    const bool lists_hosts = !hosts.list.empty() || (!hosts.file.empty() && !hosts.file_is_exact);
    if (hosts.rules.blocks_take_one_slot && builder.block_builders.size() > 1 && lists_hosts &&
        !hosts.sets_slots()) {
        hosts.ranks_per_host = 1;
    }
}

/// Intel MPI's -rr is -ppn 1, except where the hosts keep their own slots.
void resolve_round_robin(OptionsBuilder& builder) {
    HostRequest& hosts = builder.hosts;
    if (!builder.intel.round_robin) return;
    if (hosts.rules.all_hosts_have_cores && !hosts.file_is_exact) {
        hosts.ranks_per_host = 1;
    } else {
        hosts.round_robin = true;
    }
}

void resolve_preloads(OptionsBuilder& builder) {
    std::vector<std::string>& libraries = builder.intel.libraries;
    if (libraries.empty()) return;
    const std::string inherited = builder.environment->get("LD_PRELOAD").value_or("");
    const std::string others = builder.global_variables.get("LD_PRELOAD").value_or(inherited);
    if (!others.empty()) libraries.push_back(others);
    builder.global_variables.set("LD_PRELOAD", join(libraries, ":"));
}

/// The variables of mca_base_env_list are weaker than those of -x.
void resolve_variable_list(OptionsBuilder& builder) {
    Environment listed;
    for (const std::string_view item : split(builder.variable_list, builder.variable_list_separator)) {
        if (!item.empty() && item.front() != '=') export_variable(builder, item, listed);
    }
    listed.merge(builder.global_variables);
    builder.global_variables = std::move(listed);
}

/// The first block's --depth is the default of the others.
void resolve_depths(OptionsBuilder& builder) {
    std::vector<BlockBuilder>& blocks = builder.block_builders;
    const auto has_depth = [](const BlockBuilder& block) { return block.depth.has_value(); };
    const bool binds = builder.binds_by_depth || std::any_of(blocks.begin(), blocks.end(), has_depth);
    for (BlockBuilder& block : blocks) {
        const std::uint32_t depth = block.depth.value_or(blocks.front().depth.value_or(1));
        if (binds) builder.placement.depths.push_back(depth);
        if (builder.dialect->sets_pals_variables) block.app.variables.set("PALS_DEPTH", std::to_string(depth));
    }
}

void resolve_label(OptionsBuilder& builder) {
    std::string& label = builder.settings.output.label;
    if (builder.timestamps == Timestamps::intel) label = "[%T] " + label;
    if (builder.timestamps == Timestamps::open_mpi) label = "[%T]" + (label.empty() ? "<%s>:" : label);
}

}  // namespace

void OptionsBuilder::warn(std::string text) {
    constexpr std::size_t most_warnings = 50;
    const bool is_new = std::find(warnings.begin(), warnings.end(), text) == warnings.end();
    if (is_new && warnings.size() < most_warnings) warnings.push_back(std::move(text));
}

void set_dialect_defaults(OptionsBuilder& builder) {
    const Dialect& dialect = *builder.dialect;
    builder.hosts.rules = dialect.slots;
    builder.settings.output.unbuffered = dialect.unbuffered;
    const auto prefixes = split_words(dialect.login_prefixes);
    builder.global_inheritance.login_prefixes.assign(prefixes.begin(), prefixes.end());
}

void export_variable(OptionsBuilder& builder, std::string_view text, Environment& variables) {
    const std::size_t equals = text.find('=');
    const std::string name(text.substr(0, equals));
    if (name.empty()) fail("the name is empty");
    const auto set = [&](const std::string& variable, std::string_view value) {
        builder.named_variables.add(1, variable.size() + value.size());
        variables.set(variable, std::string(value));
    };
    if (equals != text.npos) {
        set(name, text.substr(equals + 1));
    } else if (name.ends_with('*')) {
        for (const auto& [candidate, value] : *builder.environment) {
            if (candidate.starts_with(text.substr(0, text.size() - 1))) set(std::string(candidate), value);
        }
    } else if (const auto value = builder.environment->get(name)) {
        set(name, *value);
    } else {
        builder.warn(fmt::format("cannot pass {} to the ranks: there is no such variable", name));
    }
}

Options finish(OptionsBuilder builder) {
    resolve_capital_n(builder);
    resolve_host_lists(builder);
    resolve_default_host_file(builder);
    resolve_round_robin(builder);
    resolve_slots_of_blocks(builder);
    resolve_label(builder);
    resolve_variable_list(builder);
    resolve_preloads(builder);
    split_blocks_for_tools(builder);
    resolve_depths(builder);
    resolve_intel_pinning(builder);
    resolve_mappings(builder);
    std::vector<std::string>& shell_arguments = builder.hosts.remote_shell_arguments;
    shell_arguments.insert(shell_arguments.begin(), builder.agent_arguments.begin(),
                           builder.agent_arguments.end());
    builder.settings.kill_on_bad_exit =
        builder.kill_on_bad_exit.value_or(builder.dialect->kill_on_bad_exit && builder.settings.auto_cleanup);
    builder.settings.sample_usage =
        builder.report || !builder.report_json.empty() || !builder.report_html.empty();
    builder.placement.show_map = builder.placement.show_map || builder.dry_run;
    finish_blocks(builder);
    return static_cast<Options&&>(builder);
}

}  // namespace iolaus::options
