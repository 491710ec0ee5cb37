// Splits words into `:` blocks, each with its options and its program.
#pragma once

#include <memory>

#include "base/environment.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {

/// In rising order of precedence.
enum class OptionSource : std::uint8_t { site, variable, file, command_line };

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
};

struct GivenBlock {
    std::vector<GivenOption> options;
    std::vector<std::string> command;
};

/// There is always at least one block. Stops after an option such as --help. Throws Error.
std::vector<GivenBlock> split_blocks(const std::vector<std::string>& words, OptionSource source,
                                     const FileLine& line = {});

/// Throws Error if there are too many blocks.
void check_block_count(std::size_t count, const FileLine& line);

/// The options whose variables are set.
std::vector<GivenOption> options_from_variables(const Environment& environment);

}  // namespace iolaus::options
