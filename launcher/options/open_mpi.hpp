// Open MPI's placement grammar, put in Hydra's terms. A value that is not Open MPI's is passed on as typed.
#pragma once

#include "launcher/options/builder.hpp"

namespace iolaus::options {

void apply_ranks_per_node(OptionsBuilder& builder, std::uint32_t ranks);
// These throw Error.
void apply_map_by(OptionsBuilder& builder, std::string_view text);
void apply_bind_to(OptionsBuilder& builder, std::string_view text);
void apply_rank_by(OptionsBuilder& builder, std::string_view text);

/// Adds the bindings that Open MPI implies, where the user chose none.
void resolve_open_mpi_placement(OptionsBuilder& builder);

}  // namespace iolaus::options
