// The shared libraries that a running rank has loaded, from /proc.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace iolaus {

struct LoadedLibrary {
    pid_t pid = 0;
    std::string path;  ///< as that process sees it, which may be inside a container

    std::string_view file_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
};

using FileNameTest = std::function<bool(std::string_view)>;

/// The first file mapped by the process whose name passes the test.
std::optional<LoadedLibrary> find_loaded_library(pid_t pid, const FileNameTest& matches);
/// The same, but it goes on to the descendants, since a rank may be a script that runs the MPI program.
std::optional<LoadedLibrary> find_loaded_library_below(pid_t rank, const FileNameTest& matches);

inline bool is_libpmix(std::string_view file_name) {
    return file_name.starts_with("libpmix.so");
}

}  // namespace iolaus
