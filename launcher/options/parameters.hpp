// The variables and MCA parameters that are addressed to other launchers.
//
// Each name is honoured, harmless, or gets a warning. Those that are meant for an MPI library pass untouched.
#pragma once

#include "launcher/options/option_lines.hpp"

namespace iolaus::options {

/// In all lists, names are separated by spaces, and a `*` at either end of one matches anything.
struct ParameterTable {
    /// Parameters that mean the same as an option.
    struct Alias {
        std::string_view names;
        std::string_view option;
    };

    std::string_view prefixes;  ///< of the variables; the lists leave them out
    std::span<const Alias> aliases;
    std::string_view harmless;
    /// Parameters with meanings of their own. The last rows catch all other names that are the launcher's.
    std::span<const Option> rows;
};

// Each is defined in table/.
ParameterTable open_mpi_parameters();
ParameterTable intel_parameters();
ParameterTable pals_parameters();

/// The requests in the environment, in the dialect's parameter files, and in options such as --mca and -genv.
std::vector<GivenOption> find_parameters(const std::vector<GivenBlock>& blocks, const Environment& environment,
                                         OptionLineReader& reader, std::vector<std::string>& warnings);

/// Turns the words of a line NAME = VALUE into those of an --mca option. Throws Error.
std::vector<std::string> as_mca_option(const std::vector<std::string>& words, const FileLine& line);

}  // namespace iolaus::options
