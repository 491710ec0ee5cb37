// Parses Open MPI's --map-by, --bind-to and --rank-by. A value that is not Open MPI's is passed on as typed.
#pragma once

#include "launcher/options/builder.hpp"

namespace iolaus::options {

/// Hydra's name for a part of a host that Open MPI knows, or nothing.
std::optional<std::string> hydra_object_name(const std::string& name);

void apply_ranks_per_node(OptionsBuilder& builder, std::uint32_t ranks);
// These throw Error.
void apply_map_by(OptionsBuilder& builder, std::string_view text);
void apply_bind_to(OptionsBuilder& builder, std::string_view text);
void apply_rank_by(OptionsBuilder& builder, std::string_view text);

/// Undoes --map-by, so that another can be applied.
void forget_mapping(OptionsBuilder& builder);

/// Returns nothing if the options use Hydra's own grammar.
std::optional<OpenMpiPolicy> open_mpi_policy(const OptionsBuilder& builder);

/// Chooses Open MPI's binding rules or, in the other dialects, their nearest form in Hydra's.
void resolve_open_mpi_placement(OptionsBuilder& builder);

}  // namespace iolaus::options
