#include "proxy/job_checks.hpp"

#include <fcntl.h>
#include <sys/select.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/open_descriptors.hpp"
#include "base/text.hpp"
#include "proxy/rank_environment.hpp"

namespace iolaus {
namespace {

/// Returns the program's path.
std::string check_app(const AppPlan& app, const Environment& environment, const Environment& login) {
    if (!app.directory.empty() && access((app.directory + "/.").c_str(), X_OK) != 0) {
        fail_errno("cannot enter the working directory {}", app.directory);
    }
    utsname system{};
    if (!app.architecture.empty() && uname(&system) == 0 && app.architecture != system.machine) {
        fail("-arch asks for {}, but the architecture is {}", app.architecture, system.machine);
    }
    if (app.arguments.empty()) return {};  // a singleton, which runs already

    std::string path =
        environment.get("PATH").value_or(login.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin"));
    if (!app.search_path.empty()) path = app.search_path + ":" + path;
    if (app.searches_directory) path += ":.";
    return find_program(app.arguments.front(), path, app.directory);
}

}  // namespace

void check_apps(LocalJob& job, const Host& host, const Environment& login, StarterKind starter) {
    job.apps.resize(job.plan.apps.size());
    for (const LocalRank& rank : job.ranks) {
        LocalApp& local = job.apps[rank.app];
        if (!local.program.empty()) continue;
        const AppPlan& app = job.plan.apps[rank.app];
        local.environment = user_environment(job.plan, app, host, login, starter);
        local.program = check_app(app, local.environment, login);
    }
}

void check_output_directory(const OutputSettings& output) {
    if (output.directory.empty()) return;
    errno = make_directories(output.directory);
    if (errno != 0 || access((output.directory + "/.").c_str(), W_OK) != 0)
        fail_errno("cannot write to the directory {}", output.directory);
}

std::size_t reserve_descriptors(std::size_t ranks, std::size_t wanted, std::size_t limit) {
    constexpr std::size_t spare = 24;  // for starting one rank, for sinks and for services
    constexpr std::size_t few = 16;
    if (wanted <= few && limit >= FD_SETSIZE) return limit / 2;
    const std::size_t needed = open_descriptors().count + wanted + spare;
    if (needed > limit) {
        fail("{} would need {} open files, but the hard limit is {}; raise ulimit -Hn", counted(ranks, "rank"),
             needed, limit);
    }
    // Once we have a thread, each doubling of the kernel's table costs milliseconds, so grow it in one step.
    constexpr std::size_t for_two_batches = 128;
    const Fd highest(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, std::min(needed + for_two_batches, limit) - 1));
    return limit - needed;
}

}  // namespace iolaus
