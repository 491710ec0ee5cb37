#include "launcher/options/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/cli11.hpp"

namespace iolaus::options {
namespace {

bool has_name(const Option& option, std::string_view bare_name) {
    if (option.names.find(bare_name) == std::string_view::npos) return false;  // avoids splitting most rows
    const auto names = split_words(option.names);
    return std::any_of(names.begin(), names.end(),
                       [&](std::string_view name) { return without_dashes(name) == bare_name; });
}

const Option* find_exactly(std::string_view bare_name) {
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            if (has_name(option, bare_name)) return &option;
        }
    }
    return nullptr;
}

/// Returns null unless exactly one option has a name that starts so.
const Option* find_abbreviated(std::string_view start) {
    const Option* found = nullptr;
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            for (const std::string_view name : split_words(option.names)) {
                if (!without_dashes(name).starts_with(start)) continue;
                if (found != nullptr && found != &option) return nullptr;
                found = &option;
            }
        }
    }
    return found;
}

}  // namespace

void not_needed(OptionsBuilder& /*builder*/, const Value& /*value*/) {}

void ignore_with_warning(OptionsBuilder& builder, const Value& value) {
    const GivenOption& given = *builder.given;
    if (given.is_parameter && parse_switch(value.text) == false) return;
    const std::string_view help = given.option->help;
    builder.warn(fmt::format("{} is ignored{}", given.spelling, help.substr(help.find(':'))));
}

const std::vector<OptionGroup>& option_groups() {
    static const std::vector<OptionGroup> groups = {
        program_options(),          host_options(),     placement_options(),
        stream_options(),           staging_options(),  supervision_options(),
        starter_options(),          open_mpi_options(), open_mpi_output_options(),
        open_mpi_runtime_options(), intel_options(),    pals_options(),
        information_options()};
    return groups;
}

std::string_view without_dashes(std::string_view spelling) {
    return spelling.substr(std::min(spelling.find_first_not_of('-'), spelling.size()));
}

const Option* find_option(std::string_view spelling) {
    const std::string_view name = without_dashes(spelling);
    const Option* option = find_exactly(name);
    return option != nullptr ? option : find_exactly(lower_case(name));
}

const Option* find_option(std::string_view spelling, const Dialect& dialect) {
    for (const Dialect::Meaning& meaning : dialect.meanings) {
        if (without_dashes(meaning.spelling) == without_dashes(spelling)) return find_option(meaning.option);
    }
    const Option* option = find_option(spelling);
    if (option != nullptr || !dialect.takes_abbreviations || !spelling.starts_with("--")) return option;
    return find_abbreviated(without_dashes(spelling));
}

}  // namespace iolaus::options
