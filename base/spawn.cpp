// The child shares our memory until it executes, as with vfork, so it only makes system calls.
// It shares our descriptor table too, and then takes a copy of just the low end: copying and
// closing three descriptors for every earlier rank would make a launch quadratic.
#include "base/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

// glibc's clone under its other name, which ThreadSanitizer does not mistake for a fork.
extern "C" int clone_vm(int (*run)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

namespace iolaus {
namespace {

// Helpers carry a mark that survives fork, exec, setsid and a rewritten environment, as ssh's
// master does all four: an odd value for a limit that Linux has not enforced since 2.4.
constexpr rlim_t helper_mark = 0x101a05;

constexpr long close_range_call = 436;  // Linux 5.9; older headers lack both
constexpr unsigned close_range_unshare = 1U << 1;

using BitMask = std::vector<unsigned long>;
constexpr std::size_t word_bits = sizeof(unsigned long) * CHAR_BIT;

BitMask to_mask(const RangeSet& set) {
    BitMask mask(set.empty() ? 0 : set.back() / word_bits + 1);
    for (const std::uint32_t bit : set.members()) mask[bit / word_bits] |= 1UL << (bit % word_bits);
    return mask;
}

enum class Step { none, descriptors, group, limits, cpus, memory, nice, directory, execute };

/// All that the child reads, and where it leaves word of a failure.
struct ChildStart {
    const SpawnSpec& spec;
    std::array<int, 4> slots;
    int channel_number;
    int first_private;
    rlimit descriptor_limit;
    pid_t parent = getpid();
    BitMask cpus = to_mask(spec.cpus);
    BitMask memory_nodes = spec.memory_policy ? to_mask(spec.memory_policy->nodes) : BitMask();
    std::vector<char*> arguments;  ///< with a spare place in front, for the shell
    std::vector<char*> variables;
    Step failed = Step::none;
    int error = 0;
};

bool arrange_descriptors(const ChildStart& start) {
    if (syscall(close_range_call, start.first_private, ~0U, close_range_unshare) != 0 &&
        unshare(CLONE_FILES) != 0) {
        return false;
    }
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
    // The scheduler shares CPUs out by session, and 32 logins must not make do with one share.
    return start.spec.role == ChildRole::helper ? setsid() >= 0 : setpgid(0, 0) == 0;
}

void set_helper_mark(bool marked) {
    rlimit locks{};
    if (getrlimit(RLIMIT_LOCKS, &locks) != 0 || (locks.rlim_cur == helper_mark) == marked) return;
    locks.rlim_cur = marked ? helper_mark : locks.rlim_max;
    setrlimit(RLIMIT_LOCKS, &locks);  // under a lower hard limit, nothing is marked
}

bool set_limits(const ChildStart& start) {
    set_helper_mark(start.spec.role != ChildRole::rank);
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
    // The kernel's own struct, as a sanitizer's sigaction would write to the memory that we share.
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

/// Returns only on failure.
Step become_program(ChildStart& start) {
    const SpawnSpec& spec = start.spec;
    if (!arrange_descriptors(start)) return Step::descriptors;
    if (!lead_group(start)) return Step::group;
    if (!set_limits(start)) return Step::limits;
    if (!bind_cpus(start.cpus)) return Step::cpus;
    if (!bind_memory(start)) return Step::memory;
    if (!add_niceness(spec.nice)) return Step::nice;
    if (!spec.directory.empty() && chdir(spec.directory.c_str()) != 0) return Step::directory;
    release_signals(spec.ignored_signals);
    syscall(SYS_execve, spec.program.c_str(), &start.arguments[1], start.variables.data());
    if (errno == ENOEXEC && is_script(spec.program.c_str())) {
        start.arguments[0] = const_cast<char*>("/bin/sh");
        start.arguments[1] = const_cast<char*>(spec.program.c_str());
        syscall(SYS_execve, start.arguments[0], start.arguments.data(), start.variables.data());
    }
    return Step::execute;
}

[[noreturn]] void report_failure(const SpawnSpec& spec, Step step, int error) {
    errno = error;
    switch (step) {
    case Step::cpus: fail_errno("cannot bind to CPUs {}", spec.cpus.text());
    case Step::memory: fail_errno("cannot bind memory to NUMA nodes {}", spec.memory_policy->nodes.text());
    case Step::nice: fail_errno("cannot change the priority by {}", spec.nice);
    case Step::directory: fail_errno("cannot enter {}", spec.directory);
    case Step::execute: {
        const bool lacks_interpreter = error == ENOENT && access(spec.program.c_str(), F_OK) == 0;
        throw Error(fmt::format("cannot run {}: {}", spec.program,
                                lacks_interpreter ? "its interpreter was not found" : error_text(error)),
                    error == ENOENT ? exit_status::not_found : exit_status::not_executable);
    }
    default: fail_errno("cannot set up a process for {}", spec.program);
    }
}

pid_t clone_child(ChildStart& start) {
    const auto run_child = [](void* argument) {
        auto& shared = *static_cast<ChildStart*>(argument);
        shared.failed = become_program(shared);
        shared.error = errno;
        return exit_status::not_found;
    };
    alignas(16) static std::array<char, 64 << 10> stack;
    return clone_vm(run_child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD,
                    &start);
}

/// The descriptors above 2 that stay open across exec: those that the user passed in.
RangeSet inherited_descriptors() {
    RangeSet candidates;
    for (const std::string& name : list_folder("/proc/self/fd")) {
        candidates.add(parse_number<std::uint32_t>(name).value_or(0));
    }
    if (candidates.empty()) candidates.add(0, 255);  // no /proc: as far as a shell reaches
    RangeSet inherited;
    for (const std::uint32_t fd : candidates.members()) {
        if (fd > STDERR_FILENO && fcntl(static_cast<int>(fd), F_GETFD) == 0) inherited.add(fd);
    }
    return inherited;
}

}  // namespace

bool is_helper(pid_t pid) {
    rlimit locks{};
    return prlimit(pid, RLIMIT_LOCKS, nullptr, &locks) == 0 && locks.rlim_cur == helper_mark;
}

void drop_helper_mark() {
    set_helper_mark(false);
}

Spawner::Spawner() : null_(open_null()) {
    const RangeSet inherited = inherited_descriptors();
    while (inherited.contains(static_cast<std::uint32_t>(channel_number_))) ++channel_number_;
    if (!inherited.empty()) first_private_ = static_cast<int>(inherited.back()) + 1;
    for (Fd& slot : slots_) {
        slot = duplicate(null_.get());
        first_private_ = std::max(first_private_, slot.get() + 1);
    }
    if (getrlimit(RLIMIT_NOFILE, &original_limit_) != 0) fail_errno("cannot read the limit of open files");
}

std::size_t Spawner::raise_descriptor_limit() {
    const rlimit raised{.rlim_cur = original_limit_.rlim_max, .rlim_max = original_limit_.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : original_limit_.rlim_cur;
}

pid_t Spawner::spawn(const SpawnSpec& spec) {
    ChildStart start{.spec = spec,
                     .slots = {slots_[0].get(), slots_[1].get(), slots_[2].get(), slots_[3].get()},
                     .channel_number = channel_number_,
                     .first_private = first_private_,
                     .descriptor_limit = original_limit_};
    start.arguments.push_back(nullptr);
    for (const std::string& word : spec.arguments) start.arguments.push_back(const_cast<char*>(word.c_str()));
    start.arguments.push_back(nullptr);
    std::string variables;
    for (const auto& [name, value] : spec.environment) ((variables += name) += '=').append(value) += '\0';
    for (std::size_t at = 0; at < variables.size(); at = variables.find('\0', at) + 1) {
        start.variables.push_back(&variables[at]);
    }
    start.variables.push_back(nullptr);

    const std::array<int, 4> lent = {spec.stdio[0], spec.stdio[1], spec.stdio[2], spec.channel};
    const auto fill_slots = [&](bool lend) {
        bool filled = true;
        for (std::size_t i = 0; i < lent.size(); ++i) {
            if (lent[i] >= 0) filled &= dup3(lend ? lent[i] : null_.get(), slots_[i].get(), O_CLOEXEC) >= 0;
        }
        return filled;
    };
    const pid_t pid = fill_slots(true) ? clone_child(start) : -1;
    const int error = errno;
    if (!fill_slots(false)) fail_errno("cannot take back a child's descriptors");

    if (pid < 0)
        fail("cannot start a process: {}{}", error_text(error), error == EAGAIN ? "; see ulimit -u" : "");
    if (start.failed == Step::none) return pid;
    uninterrupted([&] { return waitpid(pid, nullptr, 0); });  // it is exiting already
    report_failure(spec, start.failed, start.error);
}

}  // namespace iolaus
