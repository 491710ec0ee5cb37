#include "launcher/options/builder.hpp"

#include <utility>

#include "base/error.hpp"
#include "launcher/options/open_mpi.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

/// Beside -n, -N is Open MPI's ranks per host. Alone it is Hydra's -n, which ignores letter case.
void settle_capital_n(OptionsBuilder& builder) {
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

/// Several -host lists are each for their own block. A job's only one competes with -f and -hosts.
void settle_host_lists(OptionsBuilder& builder) {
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

void settle_label(OptionsBuilder& builder) {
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

Options finish(OptionsBuilder builder) {
    settle_capital_n(builder);
    settle_host_lists(builder);
    settle_label(builder);
    settle_open_mpi_placement(builder);
    builder.settings.sample_usage = builder.report || !builder.report_json.empty();
    builder.placement.show_map = builder.placement.show_map || builder.dry_run;
    for (BlockBuilder& block : builder.block_builders)
        builder.blocks.push_back(finish_block(builder, std::move(block)));
    check_rank_counts(builder);
    return static_cast<Options&&>(builder);
}

}  // namespace iolaus::options
