// How a process that crashes under --stacks gets its stack read.
//
// It connects to its proxy's abstract Unix socket, sends the signal's number as one byte, and waits. The proxy
// reads the stack with ptrace, and closes the connection. The process then dies of the signal.
#pragma once

#include <algorithm>
#include <array>
#include <csignal>

namespace iolaus::preload {

constexpr const char* crash_library_name = "libiolaus-crash.so";
constexpr const char* crash_socket_variable = "IOLAUS_CRASH_SOCKET";  ///< the socket's name

/// Reading a large program's debugging information from a file server can take many seconds.
constexpr int longest_crash_wait_seconds = 30;

constexpr std::array crash_signals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

inline bool is_crash_signal(int number) {
    return std::find(crash_signals.begin(), crash_signals.end(), number) != crash_signals.end();
}

}  // namespace iolaus::preload
