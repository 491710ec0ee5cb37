// Splits words into `:` blocks, each with its options and its program.
#pragma once

#include <memory>

#include "base/environment.hpp"
#include "launcher/options/dialect.hpp"

namespace iolaus::options {

/// In rising order of precedence.
enum class OptionSource : std::uint8_t {
    site,
    default_variable,  ///< IOLAUS_*, what Slurm sets in every job, and Open MPI's parameter files
    other_variable,  ///< another launcher's
    variable,  ///< Hydra's
    file,
    parameter,  ///< another launcher's variable, given by an option such as --mca or -genv
    command_line,
};

/// The line of a file that an option is on.
struct FileLine {
    std::shared_ptr<const std::string> path;  ///< null if the option is not from a file
    std::uint32_t number = 0;

    /// "FILE:LINE: ", or an empty string.
    std::string prefix() const;
};

struct GivenOption {
    const Option* option = nullptr;
    std::string spelling;  ///< as typed; or the variable's name
    std::vector<std::string> values;
    OptionSource source = OptionSource::command_line;
    FileLine line;
    bool is_parameter = false;  ///< it stands for another launcher's variable, so a bad value is only a warning
};

struct GivenBlock {
    std::vector<GivenOption> options;
    std::vector<std::string> command;
};

/// There is always at least one block. Stops after an option such as --help. Throws Error.
std::vector<GivenBlock> split_blocks(const std::vector<std::string>& words, const Dialect& dialect,
                                     OptionSource source, const FileLine& line = {});

/// Throws Error if there are too many blocks.
void check_block_count(std::size_t count, const FileLine& line);

/// Slurm 23.11 and later set Hydra's launcher variables in every job, so such values are not the user's.
bool is_set_by_slurm(std::string_view value);

/// The options whose variables are set.
std::vector<GivenOption> options_from_variables(const Environment& environment);

}  // namespace iolaus::options
