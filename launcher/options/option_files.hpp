// Files of further options: Hydra's config files, Open MPI's app files and the MPI standard's -file.
#pragma once

#include "launcher/options/command_line.hpp"

namespace iolaus::options {

/// Adds to `blocks` what the files that they name say, or else the default config file. Throws Error.
void read_option_files(std::vector<GivenBlock>& blocks, const Environment& environment,
                       std::vector<std::string>& warnings);

}  // namespace iolaus::options
