#include "launcher/options/help.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "launcher/options/cli11.hpp"

namespace iolaus::options {
namespace {

constexpr std::string_view usage =
    "Usage: mpiexec [OPTION]... PROGRAM [ARG]... [: [OPTION]... PROGRAM [ARG]...]...\n";

std::string described_fact(std::string_view label, std::string_view words) {
    if (words.empty()) return {};
    const auto pieces = split_words(words);
    return fmt::format("  {}: {}\n", label, join({pieces.begin(), pieces.end()}, ", "));
}

}  // namespace

std::string short_help() {
    std::vector<const Option*> common;
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            if (option.traits.common) common.push_back(&option);
        }
    }
    return fmt::format("{}{}\nMore: mpiexec --help-all, mpiexec -OPTION -h, man mpiexec.iolaus\n", usage,
                       tabulate_options("Common options", common, false));
}

std::string full_help() {
    std::string text =
        fmt::format("{}Options take one dash or two, and a value after a space or '='.\n", usage);
    for (const OptionGroup& group : option_groups()) {
        std::vector<const Option*> named;
        for (const Option& option : group.options) {
            if (!option.names.empty()) named.push_back(&option);
        }
        text += tabulate_options(group.title, named, true);
    }
    return text;
}

std::string describe_option(const Option& option) {
    const ValueRule& rule = option.value;
    const std::string_view scope = option.traits.per_block ? "For its own block" : "For the whole job";
    std::string text = tabulate_options(scope, {&option}, true).substr(1);
    if (rule.kind == ValueKind::integer) text += fmt::format("  Numbers: {} to {}\n", rule.least, rule.most);
    return text + described_fact("Values", rule.words) + described_fact("Variables", option.traits.variables);
}

std::string build_details() {
    const auto words_of = [](std::string_view name) { return find_option(name)->value.words; };
    return fmt::format(
        "HYDRA build details:\n"
        "    Version:                                 {0}\n"
        "    Implementation:                          Iolaus {0}, in place of Hydra\n"
        "    Process Manager:                         pmi pmi2 pmix\n"
        "    Launchers available:                     {1}\n"
        "    Topology libraries available:            hwloc\n"
        "    Resource management kernels available:   {2}\n",
        IOLAUS_VERSION, words_of("-launcher"), words_of("-rmk"));
}

}  // namespace iolaus::options
