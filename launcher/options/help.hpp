// The output of --help, --version and --completions.
#pragma once

#include "launcher/options/table.hpp"

namespace iolaus::options {

/// Fits a screen of 24 lines by 80 columns.
std::string short_help();
std::string full_help();
std::string describe_option(const Option& option);
/// In Hydra's form, which scripts search.
std::string build_details();

std::string bash_completions();
std::string zsh_completions();

}  // namespace iolaus::options
