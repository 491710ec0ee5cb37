// Collects options from the command line, files and variables, and applies them in order of precedence.
#include "launcher/options/options.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/option_files.hpp"
#include "launcher/options/values.hpp"

namespace iolaus {
namespace options {
namespace {

/// An option to apply, and the block that it applies to.
struct Setting {
    const GivenOption* given = nullptr;
    std::size_t block = 0;
};

bool conflict(const Option& one, const Option& other) {
    return &one == &other || (one.traits.decides & other.traits.decides) != 0;
}

/// Returns false if one of `chosen`, whose precedence is no lower, overrides or repeats `given`.
/// Throws Error if they conflict.
bool is_new(const GivenOption& given, const std::vector<const GivenOption*>& chosen) {
    for (const GivenOption* earlier : chosen) {
        if (!conflict(*earlier->option, *given.option)) continue;
        const bool is_same = earlier->option == given.option;
        // A file continues the command line's last block, so its -n is a second one and not a default.
        const bool continues_block = given.option->traits.per_block && given.source == OptionSource::file;
        const bool is_overridden = earlier->source > given.source && !continues_block;
        const bool is_repeat =
            is_same && given.option->value.kind != ValueKind::none && earlier->values == given.values;
        if (is_overridden || is_repeat) return false;
        if (is_same) fail("{}duplicate setting: {} is given twice", given.line.prefix(), given.spelling);
        fail("{}duplicate setting: give only one of {} and {}", given.line.prefix(), earlier->spelling,
             given.spelling);
    }
    return true;
}

/// The options to apply, with the highest precedence last.
std::vector<Setting> choose_settings(const std::vector<GivenBlock>& blocks) {
    std::vector<Setting> settings;
    std::vector<const GivenOption*> global_choices;
    std::vector<std::vector<const GivenOption*>> block_choices(blocks.size());
    for (const OptionSource source :
         {OptionSource::command_line, OptionSource::file, OptionSource::variable, OptionSource::site}) {
        for (std::size_t index = 0; index < blocks.size(); ++index) {
            for (const GivenOption& given : blocks[index].options) {
                if (given.source != source) continue;
                const Traits& traits = given.option->traits;
                auto& chosen = traits.per_block ? block_choices[index] : global_choices;
                if (!traits.repeatable) {
                    if (!is_new(given, chosen)) continue;
                    chosen.push_back(&given);
                }
                settings.push_back({&given, index});
            }
        }
    }
    std::stable_sort(settings.begin(), settings.end(), [](const Setting& one, const Setting& other) {
        return one.given->source < other.given->source;
    });
    return settings;
}

void apply(const Setting& setting, OptionsBuilder& builder) {
    const GivenOption& given = *setting.given;
    builder.block_index = setting.block;
    builder.source = given.source;
    if ((given.option->traits.decides & decides::hosts) != 0) builder.source_of_hosts = given.source;
    try {
        given.option->apply(builder, convert_value(given.option->value, given.values));
    } catch (const Error& error) {
        fail("{}{}: {}", given.line.prefix(), given.spelling, error.what());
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

Options parse(const std::vector<std::string>& arguments, const Environment& environment) {
    OptionsBuilder builder;
    builder.environment = &environment;
    std::vector<GivenBlock> blocks = split_blocks(arguments, OptionSource::command_line);
    // A broken config file must not stand in the way of --help; but a file may ask for help too.
    if (answer(blocks, builder)) return {.answer = builder.answer};
    OptionLineReader reader;
    const std::vector<GivenOption> site_options = read_site_options(reader);
    read_option_files(blocks, reader, environment, builder.warnings);
    builder.files_read = reader.paths();
    if (answer(blocks, builder)) return {.answer = builder.answer};

    for (GivenOption& given : options_from_variables(environment)) {
        blocks.front().options.push_back(std::move(given));
    }
    add_site_options(blocks, site_options);
    builder.block_builders.resize(blocks.size());
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        builder.block_builders[index].app.arguments = std::move(blocks[index].command);
    }
    for (const Setting& setting : choose_settings(blocks)) apply(setting, builder);
    blocks.clear();
    check_programs(builder);
    return finish(std::move(builder));
}

}  // namespace
}  // namespace options

Options parse_options(const std::vector<std::string>& arguments, const Environment& environment) {
    return options::parse(arguments, environment);
}

}  // namespace iolaus
