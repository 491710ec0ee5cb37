// Finds the dialect that the user chose, or the one that a command line seems to be written in.
#pragma once

#include "launcher/options/command_line.hpp"
#include "launcher/options/options.hpp"

namespace iolaus::options {

/// From --dialect, else IOLAUS_DIALECT, else the site's options; null if none names one. Throws Error.
const Dialect* chosen_dialect(const std::vector<std::string>& arguments, const Environment& environment,
                              const std::vector<GivenOption>& site_options);

/// The first option that only another launcher has. `parse` is left empty.
AlternativeDialect find_other_launchers_option(const std::vector<GivenBlock>& blocks);

}  // namespace iolaus::options
