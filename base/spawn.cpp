// A child that we wait for shares our memory until it executes, as with vfork.
// Where the kernel allows, it shares our descriptor table too, and then takes a copy of just the low end.
// Copying and closing three descriptors for every earlier rank makes a launch quadratic.
#include "base/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/child_start.hpp"
#include "base/error.hpp"
#include "base/open_descriptors.hpp"

// glibc's clone under its other name, which ThreadSanitizer does not mistake for a fork.
extern "C" int clone_vm(int (*run)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

namespace iolaus {
namespace {

using child_start::ChildStart;
using child_start::Step;

// A helper is marked by this value of RLIMIT_LOCKS, which Linux has not enforced since 2.4. A limit survives
// fork, exec, setsid and a new environment, all of which happen when ssh becomes a master daemon.
constexpr rlim_t helper_mark = 0x101a05;
// A job's mark is added to this value of the same limit.
constexpr rlim_t job_mark_base = rlim_t{1} << 40;

pid_t clone_child(ChildStart& start, std::atomic<pid_t>& pid) {
    const auto run_child = [](void* argument) {
        auto& shared = *static_cast<ChildStart*>(argument);
        shared.failed = become_program(shared);
        shared.error = errno;
        return exit_status::not_found;
    };
    alignas(16) std::array<char, 32 << 10> stack;
    const int flags = CLONE_VM | CLONE_VFORK | CLONE_PARENT_SETTID | SIGCHLD;
    return clone_vm(run_child, stack.data() + stack.size(),
                    flags | (start.shares_descriptors ? CLONE_FILES : 0), &start, &pid);
}

/// For a forked child. If a call fails, the child merely starts early.
void wait_until_closed(const Pipe& barrier) {
    char unused = 0;
    close(barrier.write.get());
    uninterrupted([&] { return read(barrier.read.get(), &unused, 1); });
}

pid_t fork_child(ChildStart& start) {
    const pid_t pid = fork();
    if (pid > 0) set_helper_mark(pid, start.spec.role != ChildRole::rank);  // the child may not have run yet
    if (pid != 0) return pid;
    if (start.spec.barrier != nullptr) wait_until_closed(*start.spec.barrier);
    const Step failed = become_program(start);
    try {
        report_failure(start.spec, failed, errno);
    } catch (const std::exception& error) {
        write_all(STDERR_FILENO, error.what());
    }
    _exit(exit_status::not_found);
}

}  // namespace

bool is_helper(pid_t pid) {
    rlimit locks{};
    return prlimit(pid, RLIMIT_LOCKS, nullptr, &locks) == 0 && locks.rlim_cur == helper_mark;
}

void set_helper_mark(pid_t pid, bool marked) {
    rlimit locks{};
    if (prlimit(pid, RLIMIT_LOCKS, nullptr, &locks) != 0 || (locks.rlim_cur == helper_mark) == marked) return;
    locks.rlim_cur = marked ? helper_mark : locks.rlim_max;
    prlimit(pid, RLIMIT_LOCKS, &locks, nullptr);  // under a lower hard limit, nothing is marked
}

std::uint32_t job_mark_of(pid_t pid) {
    rlimit locks{};
    const bool is_marked =
        prlimit(pid, RLIMIT_LOCKS, nullptr, &locks) == 0 && locks.rlim_cur - job_mark_base <= UINT32_MAX;
    return is_marked ? static_cast<std::uint32_t>(locks.rlim_cur - job_mark_base) : 0;
}

void child_start::set_job_mark(std::uint32_t mark) {
    rlimit locks{};
    if (mark == 0 || getrlimit(RLIMIT_LOCKS, &locks) != 0) return;
    locks.rlim_cur = job_mark_base + mark;
    setrlimit(RLIMIT_LOCKS, &locks);  // if this fails, only the process group identifies the job
}

Spawner::Spawner() : null_(open_null()) {
    const RangeSet inherited = open_descriptors().inherited;
    while (inherited.contains(static_cast<std::uint32_t>(channel_number_))) ++channel_number_;
    if (!inherited.empty()) first_private_ = static_cast<int>(inherited.back()) + 1;
    for (Slots* slots : {&main_slots_, &worker_slots_}) {
        for (Fd& slot : *slots) {
            slot = duplicate(null_.get());
            first_private_ = std::max(first_private_, slot.get() + 1);
        }
    }
    if (getrlimit(RLIMIT_NOFILE, &original_limit_) != 0) fail_errno("cannot read the limit of open files");
}

std::size_t Spawner::raise_descriptor_limit() {
    const rlimit raised{.rlim_cur = original_limit_.rlim_max, .rlim_max = original_limit_.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : original_limit_.rlim_cur;
}

void Spawner::raise_child_descriptor_limit(rlim_t wanted) {
    original_limit_.rlim_cur = std::clamp(wanted, original_limit_.rlim_cur, original_limit_.rlim_max);
}

pid_t Spawner::spawn(const SpawnSpec& spec) {
    std::atomic<pid_t> pid = 0;
    try {
        start_child(spec, main_slots_, pid);
    } catch (const Error&) {
        if (pid != 0 && kill(pid, SIGKILL) == 0) uninterrupted([&] { return waitpid(pid, nullptr, 0); });
        throw;
    }
    return pid;
}

void Spawner::spawn_from_worker(const SpawnSpec& spec, std::atomic<pid_t>& pid) {
    start_child(spec, worker_slots_, pid);
}

void Spawner::start_child(const SpawnSpec& spec, const Slots& slots, std::atomic<pid_t>& pid) {
    ChildStart start{.spec = spec,
                     .slots = {slots[0].get(), slots[1].get(), slots[2].get(), slots[3].get()},
                     .channel_number = channel_number_,
                     .first_private = first_private_,
                     .descriptor_limit = original_limit_};
    start.arguments.push_back(nullptr);
    for (const std::string& word : spec.arguments) start.arguments.push_back(const_cast<char*>(word.c_str()));
    start.arguments.push_back(nullptr);
    std::string variables = spec.environment.text();
    for (std::size_t at = 0; at < variables.size(); at = variables.find('\0', at) + 1) {
        start.variables.push_back(&variables[at]);
    }
    start.variables.push_back(nullptr);

    const std::array<int, 4> lent = {spec.stdio[0], spec.stdio[1], spec.stdio[2], spec.channel};
    const auto fill_slots = [&](bool lend) {
        bool filled = true;
        for (std::size_t i = 0; i < lent.size(); ++i) {
            if (lent[i] >= 0) filled &= dup3(lend ? lent[i] : null_.get(), slots[i].get(), O_CLOEXEC) >= 0;
        }
        return filled;
    };
    pid_t started = -1;
    if (fill_slots(true)) started = spec.waits_until_running ? clone_child(start, pid) : fork_child(start);
    const int error = errno;
    if (started > 0) pid = started;
    if (!fill_slots(false)) fail_errno("cannot take back a child's descriptors");

    if (started < 0)
        fail("cannot start a process: {}{}", error_text(error), error == EAGAIN ? "; see ulimit -u" : "");
    if (start.failed != Step::none) report_failure(spec, start.failed, start.error);
}

}  // namespace iolaus
