// The system calls about processes, signals and time.
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>
#include <ctime>
#include <span>
#include <utility>

#include "tests/simulation/os/libc.hpp"

namespace iolaus::simulation {
namespace {

SignalSet members_of(const sigset_t& set) {
    SignalSet signals = 0;
    for (int number = 1; number < NSIG; ++number)
        signals |= sigismember(&set, number) == 1 ? signal_set(number) : 0;
    return signals;
}

class SignalFile final : public File {
public:
    SignalFile(Process& process, SignalSet watched) : process_(process), watched_(watched) {}

    bool is_readable() const override { return (process_.pending & watched_) != 0; }
    ssize_t read(char* buffer, std::size_t /*size*/) override {
        if (!is_readable()) return -EAGAIN;
        signalfd_siginfo info{};
        info.ssi_signo = std::countr_zero(process_.pending & watched_) + 1;
        process_.pending &= ~signal_set(info.ssi_signo);
        std::memcpy(buffer, &info, sizeof info);
        return sizeof info;
    }

private:
    Process& process_;
    SignalSet watched_;
};

Process* child_at(pid_t pid) {
    Process* process = process_at(pid);
    return process != nullptr && process->parent == current_process() ? process : nullptr;
}

}  // namespace

extern "C" {

int kill(pid_t target, int number) noexcept {
    const Process* caller = current_process();
    if (caller == nullptr) return failure(ESRCH);
    if (Process* process = target > 0 ? process_at(target) : nullptr) {
        process->signal(number);
        return 0;
    }
    const pid_t group = target == 0 ? caller->group : -target;
    const auto& groups = caller->node.groups;
    const auto first = groups.lower_bound({group, 0});
    const auto last = groups.lower_bound({group + 1, 0});
    std::for_each(first, last,
                  [&](const auto& member) { caller->node.processes.at(member.second)->signal(number); });
    return first != last ? 0 : failure(ESRCH);
}

int raise(int number) noexcept {
    return kill(getpid(), number);
}

pid_t getpid() noexcept {
    return Thread::current() != nullptr ? Thread::current()->process().pid : -1;
}

pid_t getppid() noexcept {
    const Process* caller = current_process();
    return caller != nullptr && caller->parent != nullptr ? caller->parent->pid : 1;
}

pid_t getpgid(pid_t pid) noexcept {
    const Process* process = process_at(pid);
    return process != nullptr ? process->group : failure(ESRCH);
}

/// No simulated process leads a session.
pid_t getsid(pid_t /*pid*/) noexcept {
    return 1;
}

int prctl(int option, ...) noexcept {
    if (current_process() == nullptr || option != PR_SET_CHILD_SUBREAPER) return failure(EINVAL);
    current_process()->is_subreaper = true;
    return 0;
}

/// The product always passes WNOHANG, and WNOWAIT with WEXITED.
int waitid(idtype_t which, id_t id, siginfo_t* info, int options) {
    const Process* caller = current_process();
    if (caller == nullptr || caller->children == 0) return failure(ECHILD);
    Process* child = which == P_PID ? child_at(static_cast<pid_t>(id)) : nullptr;
    if (which == P_PID && child == nullptr) return failure(ECHILD);
    if (which == P_ALL && !caller->zombies.empty()) child = caller->zombies.front();
    *info = {};
    if (child == nullptr) return 0;
    if ((options & WSTOPPED) != 0) info->si_code = std::exchange(child->unreported_change, 0);
    if ((options & WEXITED) != 0 && child->state == Process::State::zombie) info->si_code = CLD_EXITED;
    if (info->si_code != 0) info->si_pid = child->pid;
    return 0;
}

pid_t wait4(pid_t pid, int* status, int /*options*/, rusage* /*usage*/) noexcept {
    Process* child = child_at(pid);
    if (child == nullptr) return failure(ECHILD);
    if (child->state != Process::State::zombie) return 0;
    if (status != nullptr) *status = child->wait_status;
    child->reap();
    return pid;
}

pid_t waitpid(pid_t pid, int* status, int options) {
    return wait4(pid, status, options, nullptr);
}

int pthread_sigmask(int how, const sigset_t* set, sigset_t* /*before*/) noexcept {
    Process* caller = current_process();
    if (caller == nullptr) return ESRCH;
    const SignalSet named = members_of(*set);
    caller->set_blocked(how == SIG_SETMASK ? named
                        : how == SIG_BLOCK ? caller->blocked | named
                                           : caller->blocked & ~named);
    if (!caller->can_run()) Thread::current()->suspend();
    return 0;
}

sighandler_t signal(int number, sighandler_t action) noexcept {
    if (Process* caller = current_process())
        caller->ignored =
            (caller->ignored & ~signal_set(number)) | (action == SIG_IGN ? signal_set(number) : 0);
    return SIG_DFL;
}

int signalfd(int /*fd*/, const sigset_t* set, int /*flags*/) noexcept {
    Process* caller = current_process();
    if (caller == nullptr) return failure(EMFILE);
    const auto file = std::make_shared<SignalFile>(*caller, members_of(*set));
    caller->image->signal_files.push_back(file);
    return open_descriptor(file);
}

int getrlimit(__rlimit_resource_t /*resource*/, rlimit* limit) noexcept {
    *limit = {RLIM_INFINITY, RLIM_INFINITY};
    return 0;
}

mode_t umask(mode_t /*mask*/) noexcept {
    return 022;
}

int uname(utsname* system) noexcept {
    if (current_process() == nullptr) return failure(ESRCH);
    *system = {};
    current_process()->node.name().copy(system->nodename, sizeof system->nodename - 1);
    return 0;
}

/// Clocks do not begin at 0, which the product takes for a time long ago.
int clock_gettime(clockid_t /*clock*/, timespec* time) noexcept {
    const Duration now = 24h + (Thread::current() != nullptr ? kernel().now() : Duration());
    *time = {now / 1s, (now % 1s).count()};
    return 0;
}

/// The bytes are the same in every run.
ssize_t getrandom(void* buffer, size_t size, unsigned /*flags*/) {
    if (Thread::current() == nullptr) return failure(ENOSYS);
    std::uint64_t& state = kernel().random_state;
    for (char& byte : std::span(static_cast<char*>(buffer), size)) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        byte = static_cast<char>(state >> 56);
    }
    return static_cast<ssize_t>(size);
}

}  // extern "C"
}  // namespace iolaus::simulation
