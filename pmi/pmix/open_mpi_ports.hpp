// Recognises an MPI_Comm_connect to an Open MPI job of another launch.
//
// The connecting side waits ten minutes for the name "PORT:accept", which stays within the other launch.
#pragma once

#include <string_view>

namespace iolaus::pmix {

/// Whether a lookup of this name waits for an accept on a port that no running job of this launch has opened.
bool awaits_foreign_port(std::string_view name);

}  // namespace iolaus::pmix
