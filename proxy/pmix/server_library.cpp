#include "proxy/pmix/server_library.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/elf_file.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/pmi/loaded_libraries.hpp"
#include "proxy/pmix/greeting.hpp"
#include "proxy/wait/yield_settings.hpp"

namespace iolaus::pmix {
namespace {

std::optional<std::string> library_search_path_of(pid_t pid) {
    constexpr std::string_view prefix = "LD_LIBRARY_PATH=";
    const std::string variables = read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
    for (const std::string_view variable : split(variables, '\0')) {
        if (variable.starts_with(prefix)) return std::string(variable.substr(prefix.size()));
    }
    return std::nullopt;
}

}  // namespace

std::optional<ServerLibrary> library_chosen_by_user(const JobPlan& plan) {
    constexpr std::string_view name = "IOLAUS_PMIX_LIBRARY";
    const std::string path =
        plan.apps.front().variables.get(name).value_or(plan.inherited.get(name).value_or(""));
    if (path.empty()) return std::nullopt;
    // Check it first: the loader only warns about a library that it cannot preload, and uses the usual one.
    if (access(path.c_str(), R_OK) != 0) fail_errno("cannot read {}, {}", name, path);
    if (!fits_in_preload(path)) {
        fail("{}, {}, has a space, colon or $ in it; name a link with a plainer path", name, path);
    }
    if (!read_elf_needs(path)) fail("{}, {}, is not a shared library", name, path);
    return ServerLibrary{.path = path};
}

std::optional<ServerLibrary> library_of_client(const LocalRank& rank, std::string_view version) {
    if (group_dialect(version) < group_dialect("4.2.4")) return std::nullopt;
    const auto loaded = find_loaded_library_below(rank.pid, is_libpmix);
    if (!loaded || !fits_in_preload(loaded->path)) return std::nullopt;
    std::error_code missing;
    const std::string as_rank_sees_it = fmt::format("/proc/{}/root{}", loaded->pid, loaded->path);
    if (!std::filesystem::equivalent(loaded->path, as_rank_sees_it, missing)) return std::nullopt;
    return ServerLibrary{loaded->path, library_search_path_of(loaded->pid)};
}

}  // namespace iolaus::pmix
