#include "base/children.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/error.hpp"

namespace iolaus {

std::string describe_wait_status(int wait_status) {
    if (WIFSIGNALED(wait_status)) return "was killed by " + signal_name(WTERMSIG(wait_status));
    return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
}

Children::Children(EventLoop& loop) : sigchld_(loop, signal_set(SIGCHLD), [this](int /*signal*/) { reap(); }) {}

pid_t Children::spawn(const SpawnSpec& spec, OnExit on_exit) {
    const pid_t pid = spawner_.spawn(spec);
    watch(pid, std::move(on_exit));
    return pid;
}

void Children::watch(pid_t pid, OnExit on_exit) {
    watched_[pid] = std::move(on_exit);
}

void Children::forget(pid_t pid) {
    watched_.erase(pid);
}

void Children::reap() {
    while (true) {
        siginfo_t zombie{};
        if (waitid(P_ALL, 0, &zombie, WEXITED | WNOHANG | WNOWAIT) != 0 || zombie.si_pid == 0) break;
        const bool is_traced_stop = zombie.si_code == CLD_TRAPPED;
        if (before_reaping && !is_traced_stop) before_reaping(zombie.si_pid);
        ChildExit exit;
        const bool collected = wait4(zombie.si_pid, &exit.wait_status, WNOHANG | __WALL, &exit.usage) > 0;
        if (!collected && !is_traced_stop) break;
        if (!collected || WIFSTOPPED(exit.wait_status)) continue;
        if (auto entry = watched_.extract(zombie.si_pid); entry && entry.mapped()) entry.mapped()(exit);
    }
    if (after_reaping) after_reaping();
}

}  // namespace iolaus
