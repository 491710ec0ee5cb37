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
constexpr Duration timeout_after_sigkill = std::chrono::seconds(30);

constexpr Duration time_before_search = std::chrono::milliseconds(50);

/// Saves reading /proc in the usual case.
bool has_children() {
    siginfo_t unused{};
    return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

void signal_and_continue(pid_t target, int number) {
    // kill() fails if the process has just exited, or belongs to another user.
    if (kill(target, number) == 0 && number != SIGKILL) kill(target, SIGCONT);
}

void become_subreaper() {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_errno("cannot become a subreaper");
}

JobProcesses::JobProcesses(EventLoop& loop, Filter belongs)
    : belongs_(std::move(belongs)),
      stray_search_(loop, [this] { signal_strays(SIGTERM, terminated_groups_); }),
      escalation_(loop, [this] { escalate(); }) {}

void JobProcesses::spare_present_children() {
    for (const Process& child : children()) spared_.insert(child.pid);
}

bool JobProcesses::is_spared(const Process& process) const {
    return spared_.contains(process.pid) || is_helper(process.pid) ||
           (belongs_ && process.parent == getpid() && !belongs_(process));
}

std::vector<Process> JobProcesses::list() const {
    if (!has_children()) return {};
    return ProcessTable::read().descendants(getpid(),
                                            [this](const Process& found) { return is_spared(found); });
}

std::vector<Process> JobProcesses::children() const {
    if (!has_children()) return {};
    std::vector<Process> found = ProcessTable::read(ProcessTable::Scope::own_children).children(getpid());
    std::erase_if(found, [this](const Process& child) { return is_spared(child); });
    return found;
}

void JobProcesses::end(Duration grace, const std::set<pid_t>& groups) {
    if (stage_ == Stage::running) {
        stage_ = Stage::terminated;
        terminated_groups_ = groups_ = groups;
        if (grace > Duration::zero()) signal_groups(SIGTERM);
        // Most jobs are gone in a moment, and then /proc need not be searched at all.
        stray_search_.start(groups.empty() ? Duration::zero() : time_before_search);
        escalation_.start(grace);
    }
    if (stage_ == Stage::terminated && grace == Duration::zero()) escalate();
}

void JobProcesses::kill_after(Duration grace, const std::set<pid_t>& groups) {
    if (stage_ != Stage::running) return;
    stage_ = Stage::terminated;
    groups_ = groups;
    escalation_.start(grace);
}

bool JobProcesses::all_gone() {
    if (stage_ == Stage::given_up) return true;
    if (!groups_.empty()) return false;
    if (children().empty()) return true;
    if (stage_ == Stage::killed) signal_strays(SIGKILL, {});  // whatever was forked during the last round
    return false;
}

void JobProcesses::signal_groups(int number) {
    for (const pid_t group : groups_) signal_and_continue(-group, number);
}

void JobProcesses::signal_strays(int number, const std::set<pid_t>& reached) {
    for (const Process& process : list()) {
        if (!reached.contains(process.group)) signal_and_continue(process.pid, number);
    }
}

void JobProcesses::escalate() {
    if (stage_ == Stage::terminated) {
        stage_ = Stage::killed;
        stray_search_.stop();
        signal_groups(SIGKILL);
        signal_strays(SIGKILL, groups_);
        escalation_.start(timeout_after_sigkill);
        return;
    }
    stage_ = Stage::given_up;
    if (on_unkillable) on_unkillable(list());
}

}  // namespace iolaus
