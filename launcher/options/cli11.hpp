// CLI11 converts and checks the values of options, and lays out the help.
//
// It does not split the command line, because it accepts no long name with one dash, as in -np.
#pragma once

#include <optional>

#include "launcher/options/table.hpp"

namespace iolaus::options {

/// The one of the space-separated `words` that `text` is, in any letter case.
std::optional<std::string> match_word(std::string text, std::string_view words);

/// Reads 1 or 0, yes or no, true or false, on or off, enable or disable.
std::optional<bool> parse_switch(const std::string& text);

/// Reads a decimal number from `least` to `most`. `Number` is std::int64_t or double.
template <typename Number>
std::optional<Number> parse_decimal(std::string_view text, Number least, Number most);

/// A group's options with their help, under its title, in two columns.
std::string tabulate_options(std::string_view title, const std::vector<const Option*>& options,
                             bool with_aliases);

}  // namespace iolaus::options
