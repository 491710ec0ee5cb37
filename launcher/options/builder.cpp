#include "launcher/options/builder.hpp"

#include <utility>

#include "base/error.hpp"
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
        if (builder.source_of_block_hosts > builder.source_of_hosts) {  // it covers all blocks, as in Hydra
            hosts.list = std::exchange(*lists.front(), {});
            hosts.file.clear();
        } else if (builder.source_of_block_hosts < builder.source_of_hosts &&
                   builder.block_builders.size() == 1) {
            lists.front()->clear();  // a config file's, which the command line overrules
        }
    }
    if (hosts.file.empty() && hosts.list.empty()) hosts.file = builder.default_host_file;
}

void resolve_label(OptionsBuilder& builder) {
    std::string& label = builder.settings.output.label;
    if (builder.timestamps == Timestamps::intel) label = "[%T] " + label;
    if (builder.timestamps == Timestamps::open_mpi) label = "[%T]" + (label.empty() ? "<%s>:" : label);
}

BlockOptions finish_block(const OptionsBuilder& builder, BlockBuilder block) {
    AppPlan& app = block.app;
    app.ranks = block.ranks.value_or(0);
    app.inheritance = block.inheritance.value_or(builder.global_inheritance);
    if (app.directory.empty()) app.directory = builder.global_directory;
    if (!builder.global_search_path.empty()) {
        app.search_path += (app.search_path.empty() ? "" : ":") + builder.global_search_path;
    }
    const Environment own = std::exchange(app.variables, builder.global_variables);
    app.variables.merge(own);
    return static_cast<BlockOptions&&>(block);
}

void count_block(const AppPlan& app, std::size_t directory_bytes, BlockUsage& usage) {
    usage.add(0, directory_bytes + app.directory.size() + app.search_path.size());
    for (const std::string& argument : app.arguments) usage.add(0, argument.size());
    for (const std::string& name : app.inheritance.names) usage.add(1, name.size());
    for (const auto& [name, value] : app.variables) usage.add(1, name.size() + value.size());
}

void finish_blocks(OptionsBuilder& builder) {
    // The planner puts the current directory before each block's own.
    const std::size_t directory_bytes = builder.environment->get("PWD").value_or("").size();
    BlockUsage usage;
    builder.blocks.reserve(builder.block_builders.size());
    for (BlockBuilder& block : builder.block_builders) {
        builder.blocks.push_back(finish_block(builder, std::move(block)));
        count_block(builder.blocks.back().app, directory_bytes, usage);
    }
}

void check_rank_counts(const Options& options) {
    std::int64_t total = 0;
    bool is_exact = true;
    for (const BlockOptions& block : options.blocks) {
        total += block.app.ranks;
        is_exact = is_exact && block.app.ranks > 0;
    }
    if (total > most_ranks) fail("the blocks have {} ranks in all; the limit is {}", total, most_ranks);
    const RangeSet& readers = options.settings.stdin_ranks;
    if (is_exact && !readers.empty() && readers.front() >= total) {
        fail("stdin is for {}, but the last rank is {}", name_ranks(readers), total - 1);
    }
}

}  // namespace

void BlockUsage::add(std::size_t more_variables, std::size_t more_bytes) {
    variables += more_variables;
    bytes += more_bytes;
    if (variables <= planning::max_block_variables && bytes <= planning::max_block_bytes) return;
    fail(
        "the blocks have more than the limit of {} variables or {} MiB in all, with -genv counted once for "
        "each; export shared variables before calling mpiexec",
        planning::max_block_variables, planning::max_block_bytes >> 20);
}

void OptionsBuilder::warn(std::string text) {
    constexpr std::size_t most_warnings = 50;
    const bool is_new = std::find(warnings.begin(), warnings.end(), text) == warnings.end();
    if (is_new && warnings.size() < most_warnings) warnings.push_back(std::move(text));
}

Options finish(OptionsBuilder builder) {
    resolve_capital_n(builder);
    resolve_host_lists(builder);
    resolve_label(builder);
    resolve_open_mpi_placement(builder);
    builder.settings.sample_usage = builder.report || !builder.report_json.empty();
    builder.placement.show_map = builder.placement.show_map || builder.dry_run;
    finish_blocks(builder);
    check_rank_counts(builder);
    return static_cast<Options&&>(builder);
}

}  // namespace iolaus::options
