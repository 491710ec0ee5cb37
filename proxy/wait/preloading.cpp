#include "proxy/wait/preloading.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "proxy/container_command.hpp"

namespace iolaus {
namespace {

/// A container sees the host's /dev/shm, but seldom our installation. Returns nothing if a copy cannot serve.
std::optional<std::string> copy_for_containers(const std::string& library, std::string_view name,
                                               ScratchDirectory& scratch) {
    struct statvfs mount {};
    if (statvfs(scratch.path().c_str(), &mount) != 0 || (mount.f_flag & ST_NOEXEC) != 0) return std::nullopt;
    std::string copy = fmt::format("{}/copy-of-{}", scratch.path(), name);
    if (!fits_in_preload(copy)) return std::nullopt;
    std::error_code error;
    std::filesystem::copy_file(library, copy, std::filesystem::copy_options::skip_existing, error);
    if (!error) return copy;
    unlink(copy.c_str());
    return std::nullopt;
}

}  // namespace

std::string preloadable_library(std::string_view name, const JobPlan& plan, ScratchDirectory& scratch) {
    std::string library = installed_private_file(name);
    if (access(library.c_str(), R_OK) != 0) fail_errno("cannot read {}", library);
    const auto is_in_container = [](const AppPlan& app) { return starts_container(app.arguments); };
    if (std::any_of(plan.apps.begin(), plan.apps.end(), is_in_container)) {
        if (auto copy = copy_for_containers(library, name, scratch)) return *copy;
    }
    if (fits_in_preload(library)) return library;
    std::string link = fmt::format("{}/{}", scratch.path(), name);
    if (!fits_in_preload(link)) fail("LD_PRELOAD cannot name {}; install at a plainer path", library);
    if (symlink(library.c_str(), link.c_str()) != 0 && errno != EEXIST)
        fail_errno("cannot make a link to {}", library);
    return link;
}

}  // namespace iolaus
