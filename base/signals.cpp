#include "base/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"

namespace iolaus {

const SignalSet stop_requests = signal_set(SIGINT, SIGTERM, SIGHUP, SIGQUIT);
const SignalSet passed_signals = stop_requests | signal_set(SIGUSR1, SIGUSR2, SIGALRM);

namespace {

constexpr int last_standard_signal = 31;

SignalSet now_ignored = 0;

sigset_t to_sigset(SignalSet signals) {
    sigset_t set;
    sigemptyset(&set);
    for (int number = 1; number < NSIG; ++number) {
        if ((signals & signal_set(number)) != 0) sigaddset(&set, number);
    }
    return set;
}

SignalSet ignored_signals() {
    SignalSet ignored = 0;
    for (int number = 1; number <= last_standard_signal; ++number) {
        struct sigaction action {};
        if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
            ignored |= signal_set(number);
        }
    }
    return ignored;
}

Fd open_signalfd(SignalSet watched) {
    block_signals(watched);
    const sigset_t set = to_sigset(watched);
    Fd fd(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd) fail_errno("cannot watch signals");
    return fd;
}

void set_action(int number, sighandler_t action) {
    if (signal(number, action) == SIG_ERR) fail_errno("cannot set the action of {}", signal_name(number));
}

}  // namespace

SignalSet reset_signals() {
    set_action(SIGCHLD, SIG_DFL);
    // Blocked rather than ignored, since children get an empty mask but inherit what is ignored.
    const sigset_t mask = to_sigset(signal_set(SIGPIPE, SIGXFSZ));
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    now_ignored = ignored_signals();
    return now_ignored;
}

void ignore_only(SignalSet ignored) {
    const SignalSet changed = ignored ^ std::exchange(now_ignored, ignored);
    for (int number = 1; number <= last_standard_signal; ++number) {
        const SignalSet bit = signal_set(number);
        if ((changed & bit) != 0) set_action(number, (ignored & bit) != 0 ? SIG_IGN : SIG_DFL);
    }
}

void block_signals(SignalSet blocked) {
    const sigset_t set = to_sigset(blocked);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

void unblock_signals(SignalSet unblocked) {
    const sigset_t set = to_sigset(unblocked);
    pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

void take_default_action(int number) {
    if (raise(number) != 0) fail_errno("cannot raise {}", signal_name(number));
    unblock_signals(signal_set(number));
    block_signals(signal_set(number));
}

SignalHandling signal_handling_of(pid_t pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const auto listed_after = [&](std::string_view label) {
        SignalSet signals = 0;
        const std::size_t at = status.find(label);
        if (at != std::string::npos) std::from_chars(&status[at + label.size()], &status.back(), signals, 16);
        return signals;
    };
    return {listed_after("\nSigCgt:\t") | listed_after("\nSigBlk:\t"), listed_after("\nSigIgn:\t")};
}

std::string signal_name(int number) {
    // x86-64 and AArch64 number them alike; glibc has its own table only since 2.32.
    static constexpr std::array<const char*, last_standard_signal> names = {
        "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
        "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
        "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};
    if (number < 1 || number > last_standard_signal) return fmt::format("signal {}", number);
    return fmt::format("SIG{}", names[static_cast<std::size_t>(number - 1)]);
}

SignalWatch::SignalWatch(EventLoop& loop, SignalSet watched, std::function<void(int)> on_signal)
    : on_signal_(std::move(on_signal)),
      fd_(open_signalfd(watched)),
      watch_(loop, fd_.get(), Until::readable, [this] { read_signals(); }) {
    watch_.start();
}

void SignalWatch::read_signals() {
    signalfd_siginfo info{};
    if (read(fd_.get(), &info, sizeof info) == sizeof info) {
        came_from_kernel_ = info.ssi_code == SI_KERNEL;
        on_signal_(static_cast<int>(info.ssi_signo));
    } else if (errno != EAGAIN && errno != EINTR) {
        fail_errno("cannot read signals");
    }
}

}  // namespace iolaus
