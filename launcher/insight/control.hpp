// The control socket, through which the iolaus command reaches a running mpiexec.
//
// It is an abstract Unix socket, so no file is left however mpiexec ends. Such a socket has no
// permissions: each end checks that the other is the same user. The command sends one line,
// "VERSION REQUEST [ARGUMENT]"; mpiexec sends one ControlReply and closes the connection.
#pragma once

#include <chrono>
#include <compare>

#include "base/fd.hpp"
#include "launcher/insight/job_usage.hpp"

namespace iolaus::insight {

/// It stays the first alternative, so that every version can tell another that they differ.
struct Refusal {
    std::string reason;
    IOLAUS_FIELDS(reason)
};

/// The text is for the command's stdout.
using ControlReply = std::variant<Refusal, std::string, JobUsage>;

// How long mpiexec waits for its hosts before it replies with what it has.
constexpr std::chrono::seconds usage_timeout(3);
constexpr std::chrono::seconds wait_mode_timeout(10);
constexpr std::chrono::seconds stacks_timeout(20);

struct ControlAddress {
    int pid = 0;
    std::string name;  ///< "iolaus/UID/PID/RANDOM": nobody can take it first

    static ControlAddress for_this_process();
    /// This user's jobs in the text of /proc/net/unix, by pid.
    static std::vector<ControlAddress> find_all(std::string_view socket_table);

    // The sockets are non-blocking. On failure they are empty, and errno is set.
    Fd listen() const;
    Fd connect() const;

    auto operator<=>(const ControlAddress&) const = default;
};

bool peer_is_same_user(const Fd& socket);

}  // namespace iolaus::insight
