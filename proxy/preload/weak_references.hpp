// Keeps our hooks from making an MPI library seem newer than it is.
//
// A binary that serves several MPI versions, as mpi4py's do, refers weakly to functions such as MPI_Send_c and
// calls them only if the reference is not null. The loader binds it to our hook even if MPI lacks the function.
#pragma once

namespace iolaus::preload {

/// Sets such references to null, as they would be without us, in everything that is loaded so far.
void clear_weak_references_to_missing_functions();

}  // namespace iolaus::preload
