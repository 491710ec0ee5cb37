#include "launcher/options/blocks.hpp"

#include <utility>

#include "base/error.hpp"

namespace iolaus::options {
namespace {

BlockOptions finish_block(const OptionsBuilder& builder, BlockBuilder block) {
    AppPlan& app = block.app;
    app.ranks = block.ranks.value_or(0);
    app.inheritance = block.inheritance.value_or(builder.global_inheritance);
    app.searches_directory = builder.dialect->searches_directory;
    app.gets_pals_variables = builder.dialect->sets_pals_variables;
    if (app.directory.empty()) app.directory = builder.global_directory;
    if (!builder.global_search_path.empty()) {
        app.search_path += (app.search_path.empty() ? "" : ":") + builder.global_search_path;
    }
    const Environment own = std::exchange(app.variables, builder.global_variables);
    app.variables.merge(own);
    app.variables.compact();
    return static_cast<BlockOptions&&>(block);
}

void count_block(const AppPlan& app, std::size_t directory_bytes, BlockUsage& usage) {
    usage.add(0, directory_bytes + app.directory.size() + app.search_path.size());
    for (const std::string& argument : app.arguments) usage.add(0, argument.size());
    for (const std::string& name : app.inheritance.names) usage.add(1, name.size());
    for (const auto& [name, value] : app.variables) usage.add(1, name.size() + value.size());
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

void finish_blocks(OptionsBuilder& builder) {
    // The planner puts the current directory before each block's own.
    const std::size_t directory_bytes = builder.environment->get("PWD").value_or("").size();
    builder.global_variables.compact();
    BlockUsage usage;
    builder.blocks.reserve(builder.block_builders.size());
    for (BlockBuilder& block : builder.block_builders) {
        builder.blocks.push_back(finish_block(builder, std::move(block)));
        count_block(builder.blocks.back().app, directory_bytes, usage);
    }
    check_rank_counts(builder);
}

}  // namespace iolaus::options
