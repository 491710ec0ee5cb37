#include "proxy/insight/stopped_threads.hpp"

#include <sys/ptrace.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <thread>

#include "base/error.hpp"
#include "base/event_loop.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/insight/proc_files.hpp"

namespace iolaus::insight {
namespace {

/// A runnable thread stops as soon as it gets a CPU. One that sleeps on a dead file server never does.
constexpr auto runnable_thread_timeout = std::chrono::seconds(2);
constexpr auto blocked_thread_timeout = std::chrono::milliseconds(250);

/// Returns nothing if the thread is not stopped. Otherwise returns the signal that it was about to take, or 0.
std::optional<long> held_signal(pid_t thread) {
    siginfo_t info{};
    if (ptrace(PTRACE_GETSIGINFO, thread, nullptr, &info) != 0) return std::nullopt;
    return info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo;
}

std::string explain_refused_trace(int error) {
    if (error == ESRCH) return "has just ended";
    // Scope 1 lets a process trace its descendants, which is all that we need.
    const int scope =
        parse_number<int>(trim(read_file("/proc/sys/kernel/yama/ptrace_scope").value_or(""))).value_or(0);
    if (scope > 1)
        return fmt::format("cannot be traced: kernel.yama.ptrace_scope is {}, and must be 0 or 1", scope);
    return fmt::format(
        "cannot be traced: {}; is a debugger attached, is the program set-uid or unreadable, "
        "or does a container forbid ptrace?",
        error_text(error));
}

std::string explain_missed_stop(pid_t thread, char state) {
    if (state == 'Z' || state == '?') return "has just ended";
    if (state != 'D') return "did not stop in time";
    const std::string function = read_file(fmt::format("/proc/{}/wchan", thread)).value_or("0");
    return "is in uninterruptible sleep" + (function == "0" ? "" : ", in the kernel's " + function);
}

}  // namespace

StoppedThreads::StoppedThreads(const std::vector<pid_t>& threads) {
    for (const pid_t thread : threads) {
        if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0 &&
            ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0) {
            seized_.push_back(thread);
        } else {
            obstacles_[thread] = explain_refused_trace(errno);
        }
    }
    const auto began = Clock::now();
    const auto is_settled = [&](pid_t thread) {
        if (held_signal(thread)) return true;
        const auto waited = Clock::now() - began;
        if (waited < blocked_thread_timeout) return false;
        const char state = read_thread_state(thread);
        if ((state == 'R' || state == 't') && waited < runnable_thread_timeout) return false;
        obstacles_[thread] = explain_missed_stop(thread, state);
        return true;
    };
    // The SIGCHLD for a stop goes to the main loop, so this thread has to check repeatedly.
    std::vector<pid_t> awaited = seized_;
    for (Duration pause(100); !awaited.empty(); pause = std::min(2 * pause, Duration(20'000))) {
        std::this_thread::sleep_for(pause);
        std::erase_if(awaited, is_settled);
    }
}

StoppedThreads::~StoppedThreads() {
    for (const pid_t thread : seized_) {
        // This fails only for a thread that has been killed meanwhile.
        if (const auto signal = held_signal(thread)) ptrace(PTRACE_DETACH, thread, nullptr, *signal);
    }
}

std::string StoppedThreads::obstacle(pid_t thread) const {
    const auto found = obstacles_.find(thread);
    return found == obstacles_.end() ? "" : found->second;
}

}  // namespace iolaus::insight
