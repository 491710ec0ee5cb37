// Collects options from the command line, files and variables, and applies them in order of precedence.
#include "launcher/options/options.hpp"

#include <exception>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "launcher/options/block_mappings.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/dialect_choice.hpp"
#include "launcher/options/option_files.hpp"
#include "launcher/options/parameters.hpp"
#include "launcher/options/precedence.hpp"
#include "launcher/options/values.hpp"

namespace iolaus {
namespace options {
namespace {

void apply_option(const Setting& setting, OptionsBuilder& builder) {
    const GivenOption& given = *setting.given;
    builder.block_index = setting.block;
    builder.given = &given;
    given.option->apply(builder, convert_value(given.option->value, given.values));
    if ((given.option->traits.decides & decides::hosts) != 0) builder.source_of_hosts = given.source;
}

/// Another launcher's variable may be left over from another job, so it must not stop this one.
void apply_parameter(const Setting& setting, OptionsBuilder& builder) {
    const HostRequest hosts = builder.hosts;
    const PlacementRequest placement = builder.placement;
    try {
        apply_option(setting, builder);
    } catch (const Error& error) {
        builder.hosts = hosts;
        builder.placement = placement;
        builder.warn(fmt::format("{}{} is ignored: {}", setting.given->line.prefix(), setting.given->spelling,
                                 error.what()));
    }
}

void apply(const Setting& setting, OptionsBuilder& builder) {
    if (setting.given->is_parameter) return apply_parameter(setting, builder);
    try {
        apply_option(setting, builder);
    } catch (const Error& error) {
        fail("{}{}: {}", setting.given->line.prefix(), setting.given->spelling, error.what());
    }
}

/// Applies an option such as --help, and returns whether there was one.
bool answer(const std::vector<GivenBlock>& blocks, OptionsBuilder& builder) {
    for (const GivenBlock& block : blocks) {
        for (const GivenOption& given : block.options) {
            if (given.option->traits.answers) apply({&given, 0}, builder);
        }
    }
    return builder.answer.has_value();
}

void check_programs(const OptionsBuilder& builder) {
    const std::vector<BlockBuilder>& blocks = builder.block_builders;
    if (builder.singleton_port) {
        if (blocks.size() > 1 || !blocks.front().app.arguments.empty()) fail("-pmi_args takes no program");
        return;
    }
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        if (!blocks[index].app.arguments.empty()) continue;
        if (blocks.size() == 1) fail("no program to run; try --help");
        fail("block {} of {} names no program; a lone ':' always starts a new block", index + 1, blocks.size());
    }
}

/// An option such as -n is a default for every block.
void add_site_options(std::vector<GivenBlock>& blocks, const std::vector<GivenOption>& site_options) {
    std::set<const Option*> copied;
    for (const GivenOption& given : site_options) {
        const Traits& traits = given.option->traits;
        const bool is_for_each = traits.per_block && !traits.repeatable && copied.insert(given.option).second;
        for (GivenBlock& block : std::span(blocks).first(is_for_each ? blocks.size() : 1))
            block.options.push_back(given);
    }
}

/// The limit that holds unless a file changes it. A bad value is left for later, when a file may override it.
std::optional<std::chrono::microseconds> time_limit_before_files(
    const std::vector<GivenBlock>& blocks, const std::vector<GivenOption>& variables) try {
    OptionsBuilder builder;
    const auto apply_time_limits = [&](const std::vector<GivenOption>& options) {
        for (const GivenOption& given : options) {
            if (given.option->name() == "--timeout") apply_option({&given, 0}, builder);
        }
    };
    apply_time_limits(variables);
    for (const GivenBlock& block : blocks) apply_time_limits(block.options);
    return builder.time_limit;
} catch (const Error&) {
    return std::nullopt;
}

/// `forced` replaces the dialect that the sources choose.
Options parse(const std::vector<std::string>& arguments, const Environment& environment, const Dialect* forced,
              const OnTimeLimit& on_time_limit = {}) {
    OptionsBuilder builder;
    builder.environment = &environment;
    OptionLineReader reader;
    // A broken config file must not stand in the way of --help; but a file may ask for help too.
    std::vector<GivenOption> site_options;
    std::exception_ptr site_error;
    try {
        site_options = read_site_options(reader);
    } catch (const Error&) {
        site_error = std::current_exception();
    }
    const Dialect* chosen = forced != nullptr ? forced : chosen_dialect(arguments, environment, site_options);
    builder.dialect = reader.dialect = chosen != nullptr ? chosen : &dialects().front();

    std::vector<GivenBlock> blocks = split_blocks(arguments, *builder.dialect, OptionSource::command_line);
    if (answer(blocks, builder)) return {.answer = builder.answer};
    if (site_error) std::rethrow_exception(site_error);
    std::vector<GivenOption> variables = options_from_variables(environment);
    if (const auto limit = time_limit_before_files(blocks, variables); limit && on_time_limit)
        on_time_limit(*limit);
    read_option_files(blocks, reader, environment, builder.warnings);
    if (answer(blocks, builder)) return {.answer = builder.answer};
    if (builder.dialect->maps_each_block) keep_later_mappings_in_their_blocks(blocks);
    if (chosen == nullptr) builder.alternative_dialect = find_other_launchers_option(blocks);
    if (const Dialect* other = find_dialect(builder.alternative_dialect.dialect)) {
        builder.alternative_dialect.parse = [=] { return parse(arguments, environment, other); };
    }

    add_site_options(blocks, site_options);
    std::vector<GivenOption>& first = blocks.front().options;
    for (GivenOption& given : find_parameters(blocks, environment, reader, builder.warnings))
        first.push_back(std::move(given));
    for (GivenOption& given : variables) first.push_back(std::move(given));
    builder.files_read = reader.paths();

    builder.block_builders.resize(blocks.size());
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        builder.block_builders[index].app.arguments = std::move(blocks[index].command);
    }
    set_dialect_defaults(builder);
    for (const Setting& setting : choose_settings(blocks, *builder.dialect)) apply(setting, builder);
    builder.given = nullptr;
    blocks.clear();
    check_programs(builder);
    return finish(std::move(builder));
}

}  // namespace
}  // namespace options

void trace_files_read(const Options& options) {
    for (const std::string& path : options.files_read) trace("read options from {}", path);
    if (!options.hosts.file.empty()) trace("the host file is {}", options.hosts.file);
    if (!options.hosts.rank_file.empty()) trace("the rank file is {}", options.hosts.rank_file);
}

Options parse_options(const std::vector<std::string>& arguments, const Environment& environment,
                      const OnTimeLimit& on_time_limit) {
    return options::parse(arguments, environment, nullptr, on_time_limit);
}

}  // namespace iolaus
