#include "proxy/job_checks.hpp"

#include <fcntl.h>
#include <sys/select.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/open_descriptors.hpp"
#include "base/text.hpp"

namespace iolaus {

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
    return find_program(app.arguments.front(), path, app.directory);
}

void reserve_descriptors(std::size_t ranks, std::size_t wanted, std::size_t limit) {
    constexpr std::size_t spare = 24;  // for starting one rank, for sinks and for services
    constexpr std::size_t few = 16;
    if (wanted <= few && limit >= FD_SETSIZE) return;
    const std::size_t needed = open_descriptors().count + wanted + spare;
    if (needed > limit) {
        fail("{} would need {} open files, but the hard limit is {}; raise ulimit -Hn", counted(ranks, "rank"),
             needed, limit);
    }
    // Once we have a thread, each doubling of the kernel's table costs milliseconds, so grow it in one step.
    const Fd highest(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, needed - 1));
}

}  // namespace iolaus
