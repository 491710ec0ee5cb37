// Tells from a stack which MPI call a thread is in, for a job that runs without our library.
#pragma once

#include <optional>

#include "proxy/insight/frames.hpp"
#include "proxy/preload/mpi_calls.hpp"

namespace iolaus::insight {

struct CallOnStack {
    /// Nothing for a function that left no frame with its name, as happens after a tail call.
    std::optional<preload::MpiCall> call;
    std::size_t caller = 0;  ///< the index of the program's frame that made the call, which may be missing
};

/// Returns nothing outside MPI, and inside a function that never waits, such as MPI_Wtime.
std::optional<CallOnStack> find_mpi_call(const std::vector<Frame>& innermost_first);

}  // namespace iolaus::insight
