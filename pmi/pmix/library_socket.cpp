// Makes libpmix listen on a private Unix socket, in place of a TCP port that every user of the host can reach.
//
// libpmix reads each new connection's greeting with a blocking call on its only working thread, so a single
// idle connection would stall every rank. It has no setting for another kind of socket, but it calls listen()
// through the dynamic linker, which prefers this program's definition to the C library's.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "pmi/pmix/server.hpp"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" [[gnu::visibility("default"), gnu::used]] int listen(int tcp_socket, int backlog) noexcept {
    using namespace iolaus;
    const std::string path = pmix::library_socket_path(pmix::Server::instance().start.directory);
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.copy(address.sun_path, sizeof address.sun_path - 1) < path.size()) {
        pmix::give_up(fmt::format("{} is too long a path for a socket; set TMPDIR to a shorter one", path));
    }
    unlink(path.c_str());  // an earlier server on this host may have left it
    const Fd unix_socket(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!unix_socket ||
        bind(unix_socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        syscall(SYS_listen, unix_socket.get(), backlog) != 0 ||
        dup3(unix_socket.get(), tcp_socket, O_CLOEXEC) < 0) {
        pmix::give_up(fmt::format("cannot listen on {}: {}", path, error_text(errno)));
    }
    return 0;
}
