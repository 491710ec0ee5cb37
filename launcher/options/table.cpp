#include "launcher/options/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::options {
namespace {

std::string_view without_dashes(std::string_view spelling) {
    return spelling.substr(std::min(spelling.find_first_not_of('-'), spelling.size()));
}

bool has_name(const Option& option, std::string_view bare_name) {
    if (option.names.find(bare_name) == std::string_view::npos) return false;  // spares most rows the split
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

/// The fewest letters to add, drop, change or swap with a neighbour.
std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> older(to.size() + 1);
    std::vector<std::size_t> previous(to.size() + 1);
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (std::size_t i = 1; i <= from.size(); ++i) {
        older.swap(previous);
        previous.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
            row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change});
            const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
            if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
        }
    }
    return row.back();
}

std::string_view nearest_name(std::string_view typed) {
    constexpr std::size_t shortest_abbreviation = 4;
    std::string_view nearest;
    std::size_t least = SIZE_MAX;
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            for (const std::string_view name : split_words(option.names)) {
                // Halves, so that an abbreviation ranks between one slip and two.
                std::size_t halves = 2 * edit_distance(typed, without_dashes(name));
                if (typed.size() >= shortest_abbreviation && without_dashes(name).starts_with(typed)) {
                    halves = std::min<std::size_t>(halves, 3);
                }
                if (halves < least) nearest = name;
                least = std::min(least, halves);
            }
        }
    }
    return nearest;
}

}  // namespace

const std::vector<OptionGroup>& option_groups() {
    static const std::vector<OptionGroup> groups = {
        program_options(), host_options(),     placement_options(), stream_options(),     supervision_options(),
        starter_options(), open_mpi_options(), intel_options(),     information_options()};
    return groups;
}

const Option* find_option(std::string_view spelling) {
    const std::string_view name = without_dashes(spelling);
    const Option* option = find_exactly(name);
    return option != nullptr ? option : find_exactly(lower_case(name));
}

std::string explain_unknown_option(std::string_view spelling) {
    constexpr std::size_t longest_compared = 64;
    const std::string name = lower_case(without_dashes(spelling).substr(0, longest_compared));
    if (std::any_of(name.begin(), name.end(), [](unsigned char byte) { return byte > '~'; })) {
        return fmt::format("unknown option {}: it has a dash, space or letter that is not ASCII; type it again",
                           spelling);
    }
    if (planning::is_among(name, "gdb gdb-args gtool gtoolfile aps mps trace tune")) {
        return fmt::format("Intel MPI's {} is not supported; put the tool's own command before the program",
                           spelling);
    }
    if (name.starts_with("ckpoint")) return fmt::format("{}: checkpointing is not supported", spelling);

    // A value with no space before it, as in -np4.
    const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
    const Option* glued = find_exactly(name.substr(0, digits));
    if (glued != nullptr && glued->value.kind != ValueKind::none) {
        return fmt::format("unknown option {}; did you mean -{} {}?", spelling, name.substr(0, digits),
                           name.substr(digits));
    }
    return fmt::format("unknown option {}; did you mean {}?", spelling, nearest_name(name));
}

}  // namespace iolaus::options
