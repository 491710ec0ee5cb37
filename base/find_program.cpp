#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

/// 0, or why the file cannot be executed.
int execution_error(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return errno;
    if (S_ISDIR(status.st_mode)) return EISDIR;
    if (!S_ISREG(status.st_mode)) return EACCES;
    // glibc turns faccessat() into faccessat2, which older container engines refuse with EPERM.
    return access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

[[noreturn]] void refuse_program(const std::string& name, int error) {
    const bool missing = error == ENOENT || error == ENOTDIR;
    fail_with_line(fmt::format("cannot run {}: {}", name, error_text(error)),
                   missing ? exit_status::not_found : exit_status::not_executable);
}

}  // namespace

std::string find_program(const std::string& name, std::string_view search_path, const std::string& directory) {
    const auto from_directory = [&](const std::string& path) {
        return path.starts_with('/') || directory.empty() ? path : directory + "/" + path;
    };
    if (name.find('/') != std::string::npos) {
        std::string path = from_directory(name);
        if (const int error = execution_error(path); error != 0) refuse_program(name, error);
        return path;
    }
    std::string forbidden;
    for (const std::string_view entry : split(search_path, ':')) {
        std::string path = from_directory(fmt::format("{}/{}", entry.empty() ? "." : entry, name));
        const int error = execution_error(path);
        if (error == 0) return path;
        if (error == EACCES && forbidden.empty() && access(path.c_str(), F_OK) == 0) forbidden = path;
    }
    if (!forbidden.empty()) refuse_program(forbidden, EACCES);
    const bool is_here = execution_error(from_directory(name)) == 0;
    fail_with_line(fmt::format("cannot run {}: not found in PATH{}", name, is_here ? "; try ./" + name : ""),
                   exit_status::not_found);
}

}  // namespace iolaus
