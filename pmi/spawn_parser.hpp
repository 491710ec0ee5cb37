// Reads MPI_Comm_spawn from a request of PMI-1 or PMI-2.
#pragma once

#include "base/mpi_spawn.hpp"
#include "pmi/message.hpp"

namespace iolaus::pmi {

/// The parent is left unset. Returns nothing if a command lacks its program, its ranks, or an entry that it
/// announces.
std::optional<SpawnRequest> parse_spawn(const Message& request);

}  // namespace iolaus::pmi
