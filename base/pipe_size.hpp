// The capacity of pipes.
#pragma once

#include <fcntl.h>

#include <cstddef>

namespace iolaus {

constexpr std::size_t usual_pipe = 64 << 10;
/// The most that Linux allows an ordinary user, by default.
constexpr std::size_t large_pipe = 1 << 20;

/// Returns the size of one page if the descriptor is not a pipe.
inline std::size_t pipe_capacity(int pipe) {
    const int capacity = fcntl(pipe, F_GETPIPE_SZ);
    return capacity > 0 ? static_cast<std::size_t>(capacity) : 4096;
}

/// Returns the capacity, which stays as it was for a user who has run out of pipe pages.
inline std::size_t grow_pipe(int pipe) {
    const std::size_t before = pipe_capacity(pipe);
    return before < large_pipe && fcntl(pipe, F_SETPIPE_SZ, large_pipe) > 0 ? large_pipe : before;
}

}  // namespace iolaus
