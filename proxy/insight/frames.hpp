// The text of a stack, which also decides which stacks count as the same.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace iolaus::insight {

struct Frame {
    std::string module;  ///< the file's name, without its directory
    std::uint64_t offset = 0;
    std::string function;  ///< empty where the module has no symbol for it
    std::string source;  ///< "file:line"; empty without debugging information
    bool is_python = false;
};

std::string_view file_name_of(std::string_view path);
bool is_mpi_library(std::string_view file_name);
bool is_c_library(const Frame& frame);
bool has_mpi_name(const Frame& frame);
/// By name, for static programs and profilers; by library, for Fortran and for calls that left no frame.
bool is_mpi_call(const Frame& frame);

/// One line for each frame, from the outermost MPI call, or else the innermost frame, out to main().
/// What differs between ranks that are busy at the same thing is left out.
std::vector<std::string> describe_frames(const std::vector<Frame>& innermost_first);
/// The same for a crash, where every frame counts, and so does the line of the innermost one.
std::vector<std::string> describe_crashed_frames(const std::vector<Frame>& innermost_first);

}  // namespace iolaus::insight
