#include "launcher/stdio_config.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.hpp"
#include "iofwd/pattern.hpp"
#include "iofwd/terminal.hpp"

namespace iolaus {
namespace {

struct stat status_of_stream(int fd) {
    struct stat status {};
    if (fstat(fd, &status) != 0) fail_errno("cannot examine descriptor {}", fd);
    return status;
}

bool is_null_device(int fd) {
    const struct stat status = status_of_stream(fd);
    return S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

int access_mode(int fd) {
    return fcntl(fd, F_GETFL) & O_ACCMODE;
}

StreamKind kind_of_output(int fd) {
    if (is_null_device(fd) && access_mode(fd) != O_RDONLY) return StreamKind::discarded;
    return isatty(fd) != 0 ? StreamKind::terminal : StreamKind::plain;
}

bool outputs_are_one() {
    const struct stat out = status_of_stream(STDOUT_FILENO);
    const struct stat err = status_of_stream(STDERR_FILENO);
    const bool both_writable = access_mode(STDOUT_FILENO) != O_RDONLY && access_mode(STDERR_FILENO) != O_RDONLY;
    return both_writable && out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

RangeSet stdin_readers(const JobPlan& plan) {
    return plan.settings.stdin_ranks.intersection(RangeSet::counting(0, plan.size()));
}

bool is_interactive(const JobPlan& plan, const OutputSettings& output, const StdioConfig& found) {
    const RangeSet readers = stdin_readers(plan);
    if (readers.size() != 1 || (plan.size() > 1 && !plan.settings.stdin_rank_is_chosen)) return false;
    const bool output_is_plain = output.label.empty() && output.file_patterns[0].empty() &&
                                 output.directory.empty() &&
                                 (!output.only_from || output.only_from->contains(readers.front()));
    return output_is_plain && plan.settings.stdin_route == StdinRoute::relayed &&
           found.streams[0] == StreamKind::terminal && isatty(STDIN_FILENO) != 0 &&
           in_foreground_of(STDIN_FILENO);
}

}  // namespace

void occupy_closed_streams() {
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        // NOLINTNEXTLINE(android-cloexec-open): it is inherited, as the stream would be
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd) fail_errno("cannot open /dev/null");
    }
}

StdinRoute route_of_stdin(const JobPlan& plan) {
    const RangeSet readers = stdin_readers(plan);
    // nohup leaves a stdin that is open for writing only.
    if (readers.empty() || plan.singleton_port || is_null_device(STDIN_FILENO) ||
        access_mode(STDIN_FILENO) == O_WRONLY) {
        return StdinRoute::none;
    }
    const bool is_local = readers.size() == 1 && plan.layout.host_of(readers.front()) == root_host;
    return is_local && isatty(STDIN_FILENO) == 0 ? StdinRoute::inherited : StdinRoute::relayed;
}

StdioConfig inspect_stdio(const JobPlan& plan, SignalSet ignored_signals) {
    StdioConfig found{
        .streams = {kind_of_output(STDOUT_FILENO), kind_of_output(STDERR_FILENO)},
        .streams_are_one = outputs_are_one(),
        .ignored_signals = ignored_signals,
        .umask = umask(0),
        .launched = std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch())};
    umask(found.umask);
    for (const std::string& pattern : plan.settings.output.file_patterns)
        found.makes_directories |= names_directories(pattern);
    found.first_numbered_proxy = plan.layout.hosts().front();
    const WindowSize size =
        window_size(found.streams[0] == StreamKind::terminal ? STDOUT_FILENO : STDERR_FILENO);
    found.rows = size.rows;
    found.columns = size.columns;
    if (is_interactive(plan, plan.settings.output, found))
        found.interactive_modes = terminal_modes(STDIN_FILENO);
    return found;
}

RangeSet hosts_reading_stdin(const JobPlan& plan) {
    const RangeSet readers = stdin_readers(plan);
    if (readers.size() == plan.size()) return plan.layout.hosts();
    RangeSet hosts;
    for (const RankId rank : readers.members()) hosts.add(plan.layout.host_of(rank));
    return hosts;
}

}  // namespace iolaus
