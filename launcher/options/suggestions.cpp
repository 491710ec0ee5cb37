#include "launcher/options/suggestions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/dialect.hpp"

namespace iolaus::options {
namespace {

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

/// Returns an empty name if none is near enough to be a likely typing error.
std::string_view nearest_name(std::string_view typed) {
    constexpr std::size_t shortest_abbreviation = 4;
    std::string_view nearest;
    const std::size_t allowed_edits = typed.size() <= 2 ? 0 : 1 + (typed.size() - 1) / 6;
    std::size_t least = 2 * allowed_edits + 2;
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            for (const std::string_view name : split_words(option.names)) {
                // Twice the edit distance, so that an abbreviation can rank between one edit and two.
                std::size_t halves = 2 * edit_distance(typed, without_dashes(name));
                if (typed.size() >= shortest_abbreviation && without_dashes(name).starts_with(typed)) {
                    halves = std::min<std::size_t>(halves, 3);
                }
                if (without_dashes(name).size() <= 2 && typed.size() <= 3) continue;
                if (halves < least) nearest = name;
                least = std::min(least, halves);
            }
        }
    }
    return nearest;
}

}  // namespace

std::string explain_unknown_option(std::string_view spelling) {
    constexpr std::size_t longest_compared = 64;
    const std::string name = lower_case(without_dashes(spelling).substr(0, longest_compared));
    if (std::any_of(name.begin(), name.end(), [](unsigned char byte) { return byte > '~'; })) {
        return fmt::format("unknown option {}: it has a dash, space or letter that is not ASCII; type it again",
                           spelling);
    }
    if (planning::is_among(name, "gdb gdb-args")) {
        return fmt::format("Intel MPI's {} is not supported; debug one rank with -gtool gdb:RANK", spelling);
    }
    for (const Dialect& dialect : dialects()) {
        const auto is_typed = [&](const Dialect::Meaning& meaning) {
            return without_dashes(meaning.spelling) == without_dashes(spelling);
        };
        if (std::none_of(dialect.meanings.begin(), dialect.meanings.end(), is_typed)) continue;
        return fmt::format("{} has a meaning only under --dialect, such as --dialect {}", spelling,
                           dialect.name);
    }
    if (name.starts_with("ckpoint")) return fmt::format("{}: checkpointing is not supported", spelling);

    // A value with no space before it, as in -np4.
    const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
    const Option* glued = digits > 0 ? find_option(name.substr(0, digits)) : nullptr;
    if (glued != nullptr && glued->value.kind != ValueKind::none) {
        return fmt::format("unknown option {}; did you mean -{} {}?", spelling, name.substr(0, digits),
                           name.substr(digits));
    }
    const std::string_view nearest = nearest_name(name);
    if (nearest.empty()) return fmt::format("unknown option {}; --help-all lists the options", spelling);
    return fmt::format("unknown option {}; did you mean {}?", spelling, nearest);
}

}  // namespace iolaus::options
