#include "base/job_processes.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/spawn.hpp"

namespace iolaus {
namespace {

/// Freeing a rank's memory or writing its core can take many seconds.
constexpr Duration patience_after_sigkill = std::chrono::seconds(30);

/// Saves reading /proc in the usual case.
bool has_children() {
    siginfo_t unused{};
    return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

JobProcesses::JobProcesses(EventLoop& loop) : escalation_(loop, [this] { escalate(); }) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_errno("cannot become a subreaper");
    // As the tee of `mpiexec ... > >(tee log)` is.
    for (const Process& child : children()) spare(child.pid);
}

bool JobProcesses::is_spared(const Process& process) const {
    return spared_.contains(process.pid) || is_helper(process.pid);
}

std::vector<Process> JobProcesses::list() const {
    if (!has_children()) return {};
    return ProcessTable::read().descendants(getpid(),
                                            [this](const Process& found) { return is_spared(found); });
}

std::vector<Process> JobProcesses::children() const {
    if (!has_children()) return {};
    std::vector<Process> found = ProcessTable::read().children(getpid());
    std::erase_if(found, [this](const Process& child) { return is_spared(child); });
    return found;
}

void JobProcesses::end(Duration grace, const std::set<pid_t>& groups) {
    if (stage_ == Stage::running) {
        stage_ = Stage::terminated;
        groups_ = groups;
        if (grace > Duration::zero()) signal_all(SIGTERM);
        escalation_.start(grace);
    }
    if (stage_ == Stage::terminated && grace == Duration::zero()) escalate();
}

bool JobProcesses::all_gone() {
    if (stage_ == Stage::given_up) return true;
    if (!groups_.empty()) return false;
    if (children().empty()) return true;
    if (stage_ == Stage::killed) signal_all(SIGKILL);  // for whatever was forked during the last round
    return false;
}

void JobProcesses::signal_all(int number) {
    // A failure means that the process has just ended, or is beyond our reach.
    const auto send = [number](pid_t target) {
        kill(target, number);
        if (number != SIGKILL) kill(target, SIGCONT);  // a stopped process cannot act on it
    };
    for (const Process& process : list()) {
        if (!groups_.contains(process.group)) send(process.pid);
    }
    for (const pid_t group : groups_) send(-group);
}

void JobProcesses::escalate() {
    if (stage_ == Stage::terminated) {
        stage_ = Stage::killed;
        signal_all(SIGKILL);
        escalation_.start(patience_after_sigkill);
        return;
    }
    stage_ = Stage::given_up;
    if (const auto left = list(); !left.empty() && on_unkillable) on_unkillable(left);
}

}  // namespace iolaus
