#include "launcher/options/gtool.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::options {
namespace {

struct RankTool {
    std::vector<std::string> command;
    RangeSet ranks;
    bool is_for_all = false;
    std::string mode;
};

/// Reads `COMMAND:RANKS[=MODE]`.
RankTool parse_tool(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const auto words = split_words(text.substr(0, colon));
    if (colon == text.npos || words.empty())
        fail("-gtool: expected COMMAND:RANKS, as in 'gdb:3', not '{}'", text);
    const std::size_t end = std::min(text.find_first_of("=@", colon), text.size());
    const std::string_view ranks = trim(text.substr(colon + 1, end - colon - 1));
    const std::string mode(trim(text.substr(end)));
    if (!mode.empty() && !planning::is_among(mode, "=exclusive =node-wide"))
        fail("-gtool: '{}' is not supported; the tool can only start the ranks that it is given", mode);
    RankTool tool{
        {words.begin(), words.end()}, RangeSet::parse(ranks).value_or(RangeSet()), ranks == "all", mode};
    if (!tool.is_for_all && tool.ranks.empty())
        fail("-gtool: expected all, or ranks such as 0-2,5, not '{}'", ranks);
    return tool;
}

/// A debugger reads its commands from stdin, and takes the program's arguments after --args.
void prepare_debugger(RankTool& tool, OptionsBuilder& builder) {
    const std::string& program = tool.command.front();
    if (!planning::is_among(program.substr(program.rfind('/') + 1), "gdb gdb-oneapi cuda-gdb rocgdb")) return;
    if (tool.command.back() != "--args") tool.command.emplace_back("--args");
    builder.settings.stdin_ranks = tool.is_for_all ? RangeSet::counting(0, most_ranks) : tool.ranks;
    builder.settings.stdin_rank_is_chosen = tool.ranks.size() == 1;
}

void add_block(std::vector<BlockBuilder>& blocks, BlockBuilder block, const RankTool* tool) {
    if (tool != nullptr)
        block.app.arguments.insert(block.app.arguments.begin(), tool->command.begin(), tool->command.end());
    blocks.push_back(std::move(block));
    check_block_count(blocks.size(), {});
}

std::vector<BlockBuilder> with_tool(const std::vector<BlockBuilder>& blocks, const RankTool& tool) {
    std::vector<BlockBuilder> result;
    std::uint64_t next = 0;
    for (const BlockBuilder& block : blocks) {
        if (tool.is_for_all) {
            add_block(result, block, &tool);
            continue;
        }
        if (block.ranks.value_or(0) == 0 || !block.soft.empty())
            fail("-gtool needs -n in every block to find its ranks");
        const std::uint64_t end = next + *block.ranks;
        const auto add_up_to = [&](std::uint64_t stop, const RankTool* used) {
            stop = std::min(stop, end);
            if (stop <= next) return;
            add_block(result, block, used);
            result.back().ranks = static_cast<std::uint32_t>(stop - next);
            next = stop;
        };
        for (const RangeSet::Range& range : tool.ranks.ranges()) {
            add_up_to(range.first, nullptr);
            add_up_to(std::uint64_t{range.last} + 1, &tool);
        }
        add_up_to(end, nullptr);
    }
    if (!tool.is_for_all && tool.ranks.front() >= next)
        fail("-gtool is for {}, but the last rank is {}", name_ranks(tool.ranks), next - 1);
    return result;
}

}  // namespace

void split_blocks_for_tools(OptionsBuilder& builder) {
    for (const std::string_view text : split(builder.intel.tools, ';')) {
        if (trim(text).empty()) continue;
        RankTool tool = parse_tool(text);
        if (!tool.mode.empty() && !(tool.mode == "=exclusive" && tool.ranks.size() == 1))
            builder.warn(
                fmt::format("-gtool: '{}' is ignored: each of the ranks gets a tool of its own", tool.mode));
        prepare_debugger(tool, builder);
        builder.block_builders = with_tool(builder.block_builders, tool);
    }
}

}  // namespace iolaus::options
