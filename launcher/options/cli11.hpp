// What CLI11 does for us: converting and checking values, and laying out help.
#pragma once

#include "launcher/options/table.hpp"

namespace iolaus::options {

/// Throws Error, which says what was expected.
Value convert_value(const ValueRule& rule, const std::vector<std::string>& words);

/// A group's options with their help, under its title, in two columns.
std::string tabulate_options(std::string_view title, const std::vector<const Option*>& options,
                             bool with_aliases);

}  // namespace iolaus::options
