// Intel MPI's -gtool, which runs some of the ranks under a tool.
#pragma once

#include "launcher/options/builder.hpp"

namespace iolaus::options {

/// Gives those ranks blocks of their own, with the tool's command before the program. Throws Error.
void split_blocks_for_tools(OptionsBuilder& builder);

}  // namespace iolaus::options
