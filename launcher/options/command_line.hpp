// From words to `:` blocks, each with the options that were given in it and its program.
#pragma once

#include "base/environment.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {

/// Weakest first.
enum class OptionSource : std::uint8_t { variable, file, command_line };

struct GivenOption {
    const Option* option = nullptr;
    std::string spelling;  ///< as typed; or the variable's name
    std::vector<std::string> values;
    OptionSource source = OptionSource::command_line;
    std::string place;  ///< "FILE:LINE: ", or empty
};

struct GivenBlock {
    std::vector<GivenOption> options;
    std::vector<std::string> command;
};

/// There is always at least one block. Stops after an option that answers. Throws Error.
std::vector<GivenBlock> split_blocks(const std::vector<std::string>& words, OptionSource source,
                                     const std::string& place = {});

/// The options whose variables are set.
std::vector<GivenOption> options_from_variables(const Environment& environment);

}  // namespace iolaus::options
