// What CLI11 does for mpiexec: checking words against a list, and laying out help.
//
// It does not parse the command line: it accepts no long name with one dash, and would read 010 as octal.
#pragma once

#include <optional>

#include "launcher/options/table.hpp"

namespace iolaus::options {

/// The one of the space-separated `words` that `text` is, in any letter case.
std::optional<std::string> match_word(std::string text, std::string_view words);

/// A group's options with their help, under its title, in two columns.
std::string tabulate_options(std::string_view title, const std::vector<const Option*>& options,
                             bool with_aliases);

}  // namespace iolaus::options
