// Files of further options: the site's defaults, Hydra's config files, Open MPI's app files and -file.
#pragma once

#include "launcher/options/command_line.hpp"
#include "launcher/options/option_lines.hpp"

namespace iolaus::options {

/// The options in PREFIX/etc/iolaus/site.conf, if it exists. Throws Error.
std::vector<GivenOption> read_site_options(OptionLineReader& reader);
std::vector<GivenOption> read_site_file(const std::string& path, OptionLineReader& reader);

/// Adds to `blocks` the contents of the files that they name, or else of the default config file. Throws Error.
void read_option_files(std::vector<GivenBlock>& blocks, OptionLineReader& reader,
                       const Environment& environment, std::vector<std::string>& warnings);

}  // namespace iolaus::options
