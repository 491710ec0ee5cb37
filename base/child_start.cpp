#include "base/child_start.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "base/error.hpp"

namespace iolaus::child_start {
namespace {

constexpr long close_range_call = 436;  // Linux 5.9; older headers lack both
constexpr unsigned close_range_unshare = 1U << 1;

constexpr std::size_t word_bits = sizeof(unsigned long) * CHAR_BIT;

bool arrange_descriptors(const ChildStart& start) {
    if (start.shares_descriptors &&
        syscall(close_range_call, start.first_private, ~0U, close_range_unshare) != 0)
        return false;
    for (std::size_t fd = 0; fd < start.spec.stdio.size(); ++fd) {
        if (dup2(start.slots[fd], static_cast<int>(fd)) < 0) return false;
    }
    if (start.spec.role == ChildRole::helper) {
        for (int fd = STDERR_FILENO + 1; fd < start.first_private; ++fd) fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    return start.spec.channel < 0 ||
           (dup2(start.slots[3], start.channel_number) >= 0 && fcntl(start.channel_number, F_SETFD, 0) == 0);
}

bool lead_group(const ChildStart& start) {
    if (start.spec.role == ChildRole::rank &&
        (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != start.parent)) {
        return false;
    }
    if (start.spec.takes_terminal) return setsid() >= 0 && ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0;
    // Linux's autogroup scheduling divides CPU time among sessions, so each ssh gets a session of its own.
    return start.spec.role == ChildRole::helper || start.spec.leads_session ? setsid() >= 0
                                                                            : setpgid(0, 0) == 0;
}

/// With kernel.yama.ptrace_scope=1, only a rank's ancestors may attach to it. This extends that to the other
/// descendants of its proxy, as MPI libraries copy large messages between ranks with process_vm_readv.
/// The setting survives exec. The call fails only on a kernel without Yama, which does not need it.
void allow_sibling_access(const ChildStart& start) {
    if (start.spec.role == ChildRole::rank) prctl(PR_SET_PTRACER, start.parent);
}

bool set_limits(const ChildStart& start) {
    set_helper_mark(0, start.spec.role != ChildRole::rank);
    set_job_mark(start.spec.job_mark);
    return setrlimit(RLIMIT_NOFILE, &start.descriptor_limit) == 0;
}

bool bind_cpus(const BitMask& cpus) {
    return cpus.empty() || syscall(SYS_sched_setaffinity, 0, cpus.size() * sizeof cpus[0], cpus.data()) == 0;
}

bool bind_memory(const ChildStart& start) {
    const BitMask& nodes = start.memory_nodes;
    return !start.spec.memory_policy || syscall(SYS_set_mempolicy, start.spec.memory_policy->mode, nodes.data(),
                                                nodes.empty() ? 0 : nodes.size() * word_bits + 1) == 0;
}

bool add_niceness(int amount) {
    return amount == 0 || setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + amount) == 0;
}

void release_signals(SignalSet ignored) {
    // These are raw system calls because a sanitizer's sigaction would write to the memory that we share.
    const std::array<unsigned long, 4> ignore = {reinterpret_cast<unsigned long>(SIG_IGN)};
    for (int number = 1; number < NSIG; ++number) {
        if ((ignored & signal_set(number)) == 0) continue;
        syscall(SYS_rt_sigaction, number, ignore.data(), nullptr, sizeof(SignalSet));
    }
    const SignalSet none = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, sizeof none);
}

/// A text file with no #! line is run by the shell, as execvp would.
bool is_script(const char* path) {
    std::array<char, 128> head{};
    const auto fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    const auto count = syscall(SYS_read, fd, head.data(), head.size());
    return count >= 0 && std::find(head.begin(), head.begin() + count, '\0') == head.begin() + count;
}

}  // namespace

bool can_unshare_low_descriptors() {
    static const bool works = syscall(close_range_call, ~0U, ~0U, 0) == 0;  // a no-op, to probe for the call
    return works;
}

BitMask to_mask(const RangeSet& set) {
    BitMask mask(set.empty() ? 0 : set.back() / word_bits + 1);
    for (const std::uint32_t bit : set.members()) mask[bit / word_bits] |= 1UL << (bit % word_bits);
    return mask;
}

Step become_program(ChildStart& start) {
    const SpawnSpec& spec = start.spec;
    if (!arrange_descriptors(start)) return Step::descriptors;
    if (!lead_group(start)) return Step::group;
    allow_sibling_access(start);
    if (!set_limits(start)) return Step::limits;
    if (!bind_cpus(start.cpus)) return Step::cpus;
    if (!bind_memory(start)) return Step::memory;
    if (!add_niceness(spec.nice)) return Step::nice;
    release_signals(
        spec.ignored_signals);  // from here on a file system may hang, and a signal must end the wait
    if (!spec.directory.empty() && chdir(spec.directory.c_str()) != 0) return Step::directory;
    syscall(SYS_execve, spec.program.c_str(), &start.arguments[1], start.variables.data());
    if (errno == ENOEXEC && is_script(spec.program.c_str())) {
        start.arguments[0] = const_cast<char*>("/bin/sh");
        start.arguments[1] = const_cast<char*>(spec.program.c_str());
        syscall(SYS_execve, start.arguments[0], start.arguments.data(), start.variables.data());
    }
    return Step::execute;
}

void report_failure(const SpawnSpec& spec, Step step, int error) {
    errno = error;
    switch (step) {
    case Step::cpus: fail_errno("cannot bind to CPUs {}", spec.cpus.text());
    case Step::memory:
        fail("cannot set the NUMA policy that -membind asks for: {}{}", error_text(error),
             error == EPERM ? "; a container needs --cap-add SYS_NICE for that" : "");
    case Step::nice: fail_errno("cannot change the priority by {}", spec.nice);
    case Step::directory: fail_errno("cannot enter {}", spec.directory);
    case Step::execute: {
        const bool lacks_interpreter = error == ENOENT && access(spec.program.c_str(), F_OK) == 0;
        fail_with_line(fmt::format("cannot run {}: {}", spec.program,
                                   lacks_interpreter ? "its interpreter was not found" : error_text(error)),
                       error == ENOENT ? exit_status::not_found : exit_status::not_executable);
    }
    default: fail_errno("cannot set up a process for {}", spec.program);
    }
}

}  // namespace iolaus::child_start
