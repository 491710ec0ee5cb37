// Open MPI lets each block have its own --map-by, --bind-to, --npernode and --hostfile.
#pragma once

#include "launcher/options/builder.hpp"

namespace iolaus::options {

/// The first of each of these options is the job's. Those in later blocks become their blocks' own.
void keep_later_mappings_in_their_blocks(std::vector<GivenBlock>& blocks);

/// Applies the blocks' own options, and then resolves the job's placement. Throws Error.
void resolve_mappings(OptionsBuilder& builder);

}  // namespace iolaus::options
