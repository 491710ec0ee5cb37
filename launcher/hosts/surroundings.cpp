#include "launcher/hosts/surroundings.hpp"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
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

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool describes_a_rank(std::string_view name) {
    if (starts_with_any(name, {"PMIX_MCA_", "PMIX_INSTALL_PREFIX", "PMI_DEBUG", "PMI_VERSION"})) return false;
    return starts_with_any(
        name, {"PMI_", "PMIX_", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE",
               "HYDI_", "HYDRA_USER_PROVIDED_BINDING", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME"});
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

Environment without_enclosing_job(const Environment& environment) {
    constexpr std::array signs = {"PMI_RANK",    "PMI_FD",    "PMI_PORT",
                                  "PMI_SPAWNED", "PMIX_RANK", "PMIX_NAMESPACE"};
    Environment rest = environment;
    if (std::none_of(signs.begin(), signs.end(), [&](const char* name) { return environment.has(name); }))
        return rest;
    for (const auto& [name, value] : environment) {
        if (describes_a_rank(name)) rest.unset(name);
    }
    return rest;
}

std::uint32_t usable_cpu_count() {
    std::array<cpu_set_t, 16> mask{};  // one cpu_set_t ends at 1024 CPUs
    if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
    return static_cast<std::uint32_t>(CPU_COUNT_S(sizeof mask, mask.data()));
}

}  // namespace iolaus::planning
