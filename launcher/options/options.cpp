// Words become blocks; files and variables add to them; the strongest of rival options is applied.
#include "launcher/options/options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/option_files.hpp"
#include "launcher/options/values.hpp"

namespace iolaus {
namespace options {
namespace {

/// An option to apply, and the block that it stands in.
struct Setting {
    const GivenOption* given = nullptr;
    std::size_t block = 0;
};

bool are_rivals(const Option& one, const Option& other) {
    return &one == &other || (one.traits.decides & other.traits.decides) != 0;
}

/// Whether `given` adds to what was chosen before it, which is at least as strong. Throws Error at a clash.
bool is_new(const GivenOption& given, const std::vector<const GivenOption*>& chosen) {
    for (const GivenOption* earlier : chosen) {
        if (!are_rivals(*earlier->option, *given.option)) continue;
        const bool is_same = earlier->option == given.option;
        const bool is_overridden = earlier->source > given.source && !given.option->traits.per_block;
        const bool is_echo =
            is_same && given.option->value.kind != ValueKind::none && earlier->values == given.values;
        if (is_overridden || is_echo) return false;
        if (is_same) fail("{}duplicate setting: {} is given twice", given.place, given.spelling);
        fail("{}duplicate setting: give only one of {} and {}", given.place, earlier->spelling, given.spelling);
    }
    return true;
}

/// What is to be applied, weakest first, so that the strongest has the last word.
std::vector<Setting> choose_settings(const std::vector<GivenBlock>& blocks) {
    std::vector<Setting> settings;
    std::vector<const GivenOption*> global_choices;
    std::vector<std::vector<const GivenOption*>> block_choices(blocks.size());
    for (const OptionSource source : {OptionSource::command_line, OptionSource::file, OptionSource::variable}) {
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
        fail("{}{}: {}", given.place, given.spelling, error.what());
    }
}

/// Applies the option that answers, if one was given.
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

Options parse(const std::vector<std::string>& arguments, const Environment& environment) {
    OptionsBuilder builder;
    builder.environment = &environment;
    std::vector<GivenBlock> blocks = split_blocks(arguments, OptionSource::command_line);
    // A broken config file must not stand in the way of --help; but a file may ask for help too.
    if (answer(blocks, builder)) return {.answer = builder.answer};
    read_option_files(blocks, environment, builder.warnings);
    if (answer(blocks, builder)) return {.answer = builder.answer};

    for (GivenOption& given : options_from_variables(environment)) {
        blocks.front().options.push_back(std::move(given));
    }
    builder.block_builders.resize(blocks.size());
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        builder.block_builders[index].app.arguments = std::move(blocks[index].command);
    }
    for (const Setting& setting : choose_settings(blocks)) apply(setting, builder);
    check_programs(builder);
    return finish(std::move(builder));
}

}  // namespace
}  // namespace options

Options parse_options(const std::vector<std::string>& arguments, const Environment& environment) {
    return options::parse(arguments, environment);
}

}  // namespace iolaus
