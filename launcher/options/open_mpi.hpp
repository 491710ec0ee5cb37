// Open MPI's placement grammar, put in Hydra's terms. A value that is not Open MPI's is passed on as typed.
#pragma once

#include "launcher/options/draft.hpp"

namespace iolaus::options {

void apply_ranks_per_node(Draft& draft, std::uint32_t ranks);
// These throw Error.
void apply_map_by(Draft& draft, std::string_view text);
void apply_bind_to(Draft& draft, std::string_view text);
void apply_rank_by(Draft& draft, std::string_view text);

/// Adds the bindings that Open MPI implies, where the user chose none.
void settle_open_mpi_placement(Draft& draft);

}  // namespace iolaus::options
