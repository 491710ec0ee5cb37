#include "proxy/insight/frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "proxy/preload/wait_shm.hpp"

namespace iolaus::insight {
namespace {

/// PMPI_Send and MPI_Send are one function, and either name may be the one that is found.
std::string_view without_profiling_prefix(std::string_view function) {
    return function.substr(function.starts_with("PMPI") || function.starts_with("pmpi") ? 1 : 0);
}

bool is_wait_library(const Frame& frame) {
    return frame.module == preload::library_name;
}

bool is_main(const Frame& frame) {
    return frame.function == "main" && !frame.is_python;
}

std::string describe_caller(const Frame& frame) {
    if (frame.function.empty()) return fmt::format("?? ({}+{:#x})", frame.module, frame.offset);
    return fmt::format("{} ({})", frame.function, frame.source.empty() ? frame.module : frame.source);
}

std::string describe_innermost(const Frame& frame) {
    if (is_wait_library(frame)) return "(resting between polls, under --wait)";
    if (frame.is_python) return describe_caller(frame);
    if (frame.function.empty()) return fmt::format("?? ({})", frame.module);
    if (is_mpi_call(frame)) return std::string(without_profiling_prefix(frame.function));
    return fmt::format("{} ({})", frame.function, frame.module);
}

}  // namespace

std::string_view file_name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

bool is_mpi_library(std::string_view file_name) {
    const auto begins = [&](std::string_view prefix) { return file_name.starts_with(prefix); };
    return begins("libmpi.") || begins("libmpi_") || begins("libmpich") || begins("libmpifort") ||
           begins("libmpicxx");
}

bool is_c_library(const Frame& frame) {
    // Before glibc 2.34, the files are called libc-2.28.so and libpthread-2.28.so.
    const std::string& name = frame.module;
    return name.starts_with("libc.so") || name.starts_with("libc-") || name.starts_with("libpthread");
}

bool has_mpi_name(const Frame& frame) {
    if (frame.is_python) return false;
    const std::string_view name = without_profiling_prefix(frame.function);
    const auto is_named = [&](std::string_view prefix) {
        return name.starts_with(prefix) && name.size() > prefix.size() &&
               std::isupper(static_cast<unsigned char>(name[prefix.size()])) != 0;
    };
    return is_named("MPI_") || is_named("MPIX_") || frame.function.starts_with("pmpi_");
}

bool is_mpi_call(const Frame& frame) {
    return has_mpi_name(frame) || is_mpi_library(frame.module);
}

std::vector<std::string> describe_frames(const std::vector<Frame>& innermost_first) {
    if (innermost_first.empty()) return {};
    const auto outermost = [&](auto condition) {
        return std::find_if(innermost_first.rbegin(), innermost_first.rend(), condition);
    };
    auto cut = outermost([](const Frame& frame) { return is_mpi_call(frame) && !is_wait_library(frame); });
    if (cut == innermost_first.rend()) cut = outermost(is_wait_library);
    auto frame = cut == innermost_first.rend() ? innermost_first.begin() : std::prev(cut.base());
    std::vector<std::string> lines = {describe_innermost(*frame)};
    while (!is_main(*frame) && ++frame != innermost_first.end()) {
        if (!is_wait_library(*frame)) lines.push_back(describe_caller(*frame));
    }
    return lines;
}

std::vector<std::string> describe_crashed_frames(const std::vector<Frame>& innermost_first) {
    std::vector<std::string> lines;
    for (auto frame = innermost_first.begin(); frame != innermost_first.end();) {
        const std::string line = describe_caller(*frame);
        // Endless recursion is a common cause, and would fill a screen.
        const auto next = std::find_if(frame, innermost_first.end(),
                                       [&](const Frame& other) { return describe_caller(other) != line; });
        if (!is_wait_library(*frame))
            lines.push_back(next - frame == 1 ? line : fmt::format("{}, {} times", line, next - frame));
        if (is_main(*frame)) break;
        frame = next;
    }
    return lines;
}

}  // namespace iolaus::insight
