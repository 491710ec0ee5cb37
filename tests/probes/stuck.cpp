// Ways to be stuck, without MPI. Each prints "ready" first.
//   thread   the first thread joins another, which waits for ever
//   blocked  uninterruptible sleep until stdin ends: a parent of vfork stands in for a dead file server
//   signals  takes a stream of real-time signals until stdin ends, and says how many were lost
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string_view>
#include <thread>

static void say_ready() {
    if (write(1, "ready\n", 6) != 6) _exit(1);
}

namespace solver {
[[gnu::noipa]] void await_input(int /*unused*/) {
    say_ready();
    for (;;) pause();
}
}  // namespace solver

static void block() {
    if (vfork() != 0) return;
    say_ready();
    char byte = 0;
    _exit(read(0, &byte, 1) < 0);
}

static std::atomic<long> taken;

static void count_signals() {
    signal(SIGRTMIN, [](int) { ++taken; });
    say_ready();
    long sent = 0;
    for (pollfd input{0, POLLIN, 0}; poll(&input, 1, 0) <= 0;) {
        for (int burst = 0; burst < 100; ++burst) sent += raise(SIGRTMIN) == 0;
    }
    std::printf("lost %ld\n", sent - taken);
}

int main(int argc, char** argv) {
    const std::string_view mode = argc > 1 ? argv[1] : "";
    if (mode == "thread") std::thread([] { solver::await_input(0); }).join();
    if (mode == "blocked") block();
    if (mode == "signals") count_signals();
}
