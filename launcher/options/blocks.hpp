// Completes each block with the global options, within the limits for all blocks together.
#pragma once

#include "launcher/options/builder.hpp"

namespace iolaus::options {

/// Moves `block_builders` into `blocks`. Throws Error.
void finish_blocks(OptionsBuilder& builder);

}  // namespace iolaus::options
