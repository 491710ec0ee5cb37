// The library that ranks preload under --stacks; crash_protocol.hpp says what it does at a crash.
//
// Our handler replaces only the default action. The program, its run-time library and MPI see SIG_DFL, and
// install their handlers as usual. If such a handler recovers from the fault, ours never runs. If it restores
// the default and raises the signal again, ours runs then.
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "proxy/preload/crash_protocol.hpp"
#include "proxy/preload/next_symbol.hpp"
#include "proxy/preload/old_glibc.hpp"

/// glibc's other name for sigaction. UCX replaces the usual one, and then ignores changes to its own signals.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" int __sigaction(int number, const struct sigaction* action, struct sigaction* old) noexcept;

namespace iolaus::preload {
namespace {

using Action = struct sigaction;

sockaddr_un proxy_address{.sun_family = AF_UNIX};
socklen_t proxy_address_size = 0;
std::atomic<pid_t> crashed_process = 0;
/// By signal, the handlers that asked for SA_RESETHAND.
std::array<Action, NSIG> one_shot_actions;
/// The main thread's handlers run here, so that they work after a stack overflow. Untouched, it costs nothing.
std::array<char, 1 << 20> signal_stack;

template <typename Function>
Function* next_function(std::atomic<Function*>& known, const char* name) {
    if (known == nullptr) known = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
    return known;
}
std::atomic<int (*)(int, const Action*, Action*)> next_sigaction;
std::atomic<sighandler_t (*)(int, sighandler_t)> next_signal;
std::atomic<int (*)(int)> next_raise;

void wait_for_proxy(int number) {
    pollfd proxy{.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), .events = POLLIN};
    if (proxy.fd < 0) return;
    const auto byte = static_cast<char>(number);
    if (connect(proxy.fd, reinterpret_cast<const sockaddr*>(&proxy_address), proxy_address_size) == 0 &&
        send(proxy.fd, &byte, 1, MSG_NOSIGNAL) == 1) {
        poll(&proxy, 1, longest_crash_wait_seconds * 1000);  // whatever ends the wait, the process must die
    }
    close(proxy.fd);
}

void on_crash(int number, siginfo_t* info, void* /*context*/) {
    crashed_process = getpid();
    wait_for_proxy(number);
    const Action default_action{};
    __sigaction(number, &default_action, nullptr);
    // The signal is blocked until we return, so a core file shows the original fault, with its address.
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0)
        kill(getpid(), number);
}

Action crash_action() {
    Action action{};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigfillset(&action.sa_mask);
    return action;
}

void replace_default_action(int number) {
    const Action ours = crash_action();
    Action present{};
    if (__sigaction(number, nullptr, &present) == 0 && present.sa_handler == SIG_DFL)
        __sigaction(number, &ours, nullptr);
}

/// The kernel has just restored the real default action.
void on_one_shot_signal(int number, siginfo_t* info, void* context) {
    replace_default_action(number);
    const Action& theirs = one_shot_actions[static_cast<std::size_t>(number)];
    if ((theirs.sa_flags & SA_SIGINFO) != 0) return theirs.sa_sigaction(number, info, context);
    theirs.sa_handler(number);
}

/// Returns what the kernel is given when the program asks for `wanted`.
Action substitute(int number, Action wanted) {
    if (wanted.sa_handler == SIG_DFL) return crash_action();
    if (wanted.sa_handler == SIG_IGN) return wanted;
    if ((static_cast<unsigned>(wanted.sa_flags) & SA_RESETHAND) != 0) {
        one_shot_actions[static_cast<std::size_t>(number)] = wanted;
        wanted.sa_sigaction = on_one_shot_signal;
        wanted.sa_flags |= SA_SIGINFO;
    }
    // Without this, the kernel could not call the handler after a stack overflow, and would kill the process.
    if (number == SIGSEGV) wanted.sa_flags |= SA_ONSTACK;
    return wanted;
}

int change_action(int number, const Action* action, Action* old) {
    auto* const next = next_function(next_sigaction, "sigaction");
    if (!is_crash_signal(number)) return next(number, action, old);
    const Action one_shot_before = one_shot_actions[static_cast<std::size_t>(number)];
    const Action given = action != nullptr ? substitute(number, *action) : Action{};
    if (next(number, action != nullptr ? &given : nullptr, old) != 0) return -1;
    if (old != nullptr && old->sa_sigaction == on_crash) *old = Action{};
    if (old != nullptr && old->sa_sigaction == on_one_shot_signal) *old = one_shot_before;
    return 0;
}

sighandler_t change_handler(int number, sighandler_t handler, unsigned flags) {
    Action action{};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    Action old{};
    return change_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

__attribute__((constructor)) void install_crash_handler() {
    // A signal handler may call these, and must not be the first to look them up.
    next_function(next_sigaction, "sigaction");
    next_function(next_raise, "raise");
    const char* name = std::getenv(crash_socket_variable);
    if (name == nullptr) return;
    const std::size_t length = strnlen(name, sizeof proxy_address.sun_path - 1);
    std::memcpy(proxy_address.sun_path + 1, name, length);
    proxy_address_size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);

    const stack_t ours{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
    stack_t present{};
    if (sigaltstack(nullptr, &present) == 0 && present.ss_flags == SS_DISABLE) sigaltstack(&ours, nullptr);
    for (const int number : crash_signals) replace_default_action(number);
}

/// While one thread waits for the proxy, another must not end the process with a status that hides the crash.
/// The wait is a tail call, so the proxy does not take this thread for the one that crashed.
__attribute__((destructor)) void wait_for_crashed_thread() {
    if (crashed_process == getpid()) sleep(longest_crash_wait_seconds + 1);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
IOLAUS_HOOK int sigaction(int number, const Action* action, Action* old) noexcept {
    return change_action(number, action, old);
}

IOLAUS_HOOK sighandler_t signal(int number, sighandler_t handler) noexcept {
    if (is_crash_signal(number)) return change_handler(number, handler, SA_RESTART);
    return next_function(next_signal, "signal")(number, handler);
}

/// This is what signal() means in a program that was compiled as strict ISO C.
IOLAUS_HOOK sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
    return change_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

/// UCX installs its handler before we are initialised, and restores the default without passing through us.
IOLAUS_HOOK int raise(int number) noexcept {
    if (is_crash_signal(number)) replace_default_action(number);
    return next_function(next_raise, "raise")(number);
}

/// A program built with AddressSanitizer otherwise refuses to start behind a preloaded library.
IOLAUS_HOOK const char* __asan_default_options() {
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

}  // namespace iolaus::preload
