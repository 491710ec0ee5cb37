#include "launcher/hosts/working_directory.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/error.hpp"

namespace iolaus::planning {
namespace {

bool is_current_directory(const std::string& path) {
    struct stat named {};
    struct stat current {};
    return path.starts_with('/') && stat(path.c_str(), &named) == 0 && stat(".", &current) == 0 &&
           named.st_dev == current.st_dev && named.st_ino == current.st_ino;
}

}  // namespace

std::string current_directory(const Environment& environment) {
    if (auto spelt = environment.get("PWD"); spelt && is_current_directory(*spelt)) return *spelt;
    std::array<char, PATH_MAX> path{};
    if (getcwd(path.data(), path.size()) == nullptr) {
        fail("cannot find the current directory: {}; change to another, or give -wdir a full path",
             error_text(errno));
    }
    return path.data();
}

std::string path_from(const std::string& directory, std::string_view path) {
    while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
    if (path.empty() || path == ".") return directory;
    if (directory.empty() || path.starts_with('/')) return std::string(path);
    return fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", path);
}

}  // namespace iolaus::planning
