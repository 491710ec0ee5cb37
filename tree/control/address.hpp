// The control sockets, through which the iolaus command reaches a running launch. mpiexec has one, and so has
// each proxy but the root proxy.
//
// They are abstract Unix sockets, so no file is left however a process ends. Such a socket has no permissions,
// and anybody can give one any name. So each name has a random part, and each end checks the other's user.
#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/wire.hpp"

namespace iolaus::control {

/// What identifies a launch on all its hosts. Every user can read it, so none of it is a secret.
struct LaunchId {
    int pid = 0;  ///< of mpiexec; users know it as JOB
    std::string token;  ///< tells apart launches from different hosts that have the same pid
    std::string batch_job;  ///< Slurm's or PBS's id, if there is one

    static LaunchId of_this_process();
    static LaunchId of_this_pool();
    bool is_pool() const { return token.starts_with("pool"); }
    IOLAUS_FIELDS(pid, token, batch_job)
};

/// A batch job's id in the form that a LaunchId has: without the server's name that PBS appends.
std::string short_batch_job_id(std::string_view id);

struct Address {
    std::string
        name;  ///< "iolaus/UID/PID/TOKEN", then "-RANDOM" for a proxy, then "/BATCH_JOB" if there is one
    uid_t user = 0;
    LaunchId launch;
    bool is_proxy = false;

    static Address for_launcher(const LaunchId& launch);
    static Address for_proxy(const LaunchId& launch);
    /// The listening sockets with such names in the text of /proc/net/unix. Any of them may be an impostor's.
    static std::vector<Address> find_all(std::string_view socket_table);

    // The sockets are non-blocking. On failure they are empty, and errno is set.
    Fd listen() const;
    Fd connect() const;
};

/// A new socket, on which bind or connect has been called with an abstract name. On failure it is empty, and
/// errno is set.
Fd abstract_socket(const std::string& name, int flags, int (*attach)(int, const sockaddr*, socklen_t));

/// The process and user at the other end of a connection.
std::optional<ucred> peer_of(const Fd& socket);

}  // namespace iolaus::control
