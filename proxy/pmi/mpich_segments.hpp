// The shared memory that MPICH 5 names after its store, and removes only in MPI_Finalize.
#pragma once

#include <string_view>

namespace iolaus {

void remove_mpich_segments(std::string_view store_name);

}  // namespace iolaus
