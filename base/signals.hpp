// Signals as events. No handler is ever installed: signals are blocked and read from a signalfd.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "base/event_loop.hpp"
#include "base/fd.hpp"

namespace iolaus {

/// Bit N-1 stands for signal N, as in /proc/PID/status.
using SignalSet = std::uint64_t;

template <typename... Numbers>
constexpr SignalSet signal_set(Numbers... numbers) {
    return (SignalSet{0} | ... | (SignalSet{1} << (numbers - 1)));
}

/// INT, TERM, HUP and QUIT.
extern const SignalSet stop_requests;
/// The requests to stop, with USR1, USR2 and ALRM.
extern const SignalSet passed_signals;

/// Resets inherited signal state: SIGCHLD gets its default action, and only the signals that a failed write
/// raises stay blocked. Returns the signals that were inherited as ignored.
SignalSet reset_signals();
/// Ignores exactly these signals, here and in children. Call reset_signals() first.
void ignore_only(SignalSet ignored);
void block_signals(SignalSet blocked);
void unblock_signals(SignalSet unblocked);
/// Lets a blocked signal end or stop this process.
void take_default_action(int number);

/// The signals that another process blocks, ignores or catches. All are empty if it has exited.
struct SignalHandling {
    SignalSet caught_or_blocked = 0;
    SignalSet ignored = 0;
};
SignalHandling signal_handling_of(pid_t pid);

/// "SIGSEGV", or "signal 40".
std::string signal_name(int number);

class SignalWatch {
public:
    SignalWatch(EventLoop& loop, SignalSet watched, std::function<void(int)> on_signal);

    /// Whether the signal being handled came from the kernel, as a terminal's does, and not from a process.
    bool came_from_kernel() const { return came_from_kernel_; }

private:
    void read_signals();

    std::function<void(int)> on_signal_;
    bool came_from_kernel_ = false;
    Fd fd_;
    Watch watch_;
};

}  // namespace iolaus
