// signal-sentinel: writes the number of each signal that it gets to the socket on its stdin, as one byte, and
// exits when the proxy closes that socket. proxy/signal_sentinel.hpp says why.
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

int main() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM})
        sigaddset(&signals, number);
    if (sigprocmask(SIG_BLOCK, &signals, nullptr) != 0) return 1;
    const int received = signalfd(-1, &signals, SFD_CLOEXEC);
    if (received < 0) return 1;

    while (true) {
        std::array<pollfd, 2> watched = {{{STDIN_FILENO, POLLIN, 0}, {received, POLLIN, 0}}};
        if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) return 1;
        if (watched[0].revents != 0) return 0;
        if (watched[1].revents == 0) continue;
        signalfd_siginfo info{};
        if (read(received, &info, sizeof info) != sizeof info) return 1;
        const auto number = static_cast<char>(info.ssi_signo);
        if (write(STDIN_FILENO, &number, 1) != 1) return 1;
    }
}
