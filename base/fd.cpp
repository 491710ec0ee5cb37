#include "base/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"

namespace iolaus {

void Fd::reset(int number) {
    // Linux frees the descriptor whatever close() returns.
    if (number_ >= 0) close(number_);
    number_ = number;
}

std::optional<Pipe> try_to_make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
    return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Pipe make_pipe() {
    std::optional<Pipe> pipe = try_to_make_pipe();
    if (!pipe) fail_errno("cannot make a pipe");
    return std::move(*pipe);
}

std::pair<Fd, Fd> make_socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        fail_errno("cannot make a socket pair");
    }
    return {Fd(ends[0]), Fd(ends[1])};
}

Fd duplicate(int fd) {
    Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!copy) fail_errno("cannot duplicate a descriptor");
    return copy;
}

Fd open_null() {
    Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    if (!null) fail_errno("cannot open /dev/null");
    return null;
}

void give_up_stdin_and_stdout() {
    const Fd null = open_null();
    if (dup2(null.get(), STDIN_FILENO) < 0 || dup2(null.get(), STDOUT_FILENO) < 0) {
        fail_errno("cannot give up standard input and output");
    }
}

void set_nonblocking(const Fd& fd) {
    const int flags = fcntl(fd.get(), F_GETFL);
    if (flags < 0 || fcntl(fd.get(), F_SETFL, flags | O_NONBLOCK) != 0) {
        fail_errno("cannot make a descriptor non-blocking");
    }
}

int write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        if (written > 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
        } else if (written == 0) {
            return EIO;
        } else if (errno == EAGAIN) {
            pollfd wanted{.fd = fd, .events = POLLOUT, .revents = 0};
            if (poll(&wanted, 1, -1) < 0 && errno != EINTR) return errno;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

}  // namespace iolaus
