// The system calls on descriptors. None but poll blocks, and every descriptor counts as close-on-exec.
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdarg>
#include <span>

#include "tests/simulation/os/libc.hpp"

namespace iolaus::simulation {
namespace {

ssize_t charge_for_bytes(ssize_t result) {
    if (result > 0) spend(for_bytes(kernel().costs.kib, static_cast<std::size_t>(result)));
    return checked(result);
}

int open_both(Stream::Ends ends, int* fds) {
    fds[0] = open_descriptor(std::move(ends.first));
    fds[1] = open_descriptor(std::move(ends.second));
    return fds[1] < 0 ? -1 : 0;
}

int mark_ready(std::span<pollfd> wanted) {
    int ready = 0;
    for (pollfd& entry : wanted) {
        entry.revents = 0;
        if (const File* file = file_at(entry.fd))
            entry.revents =
                entry.events & ((file->is_readable() ? POLLIN : 0) | (file->is_writable() ? POLLOUT : 0));
        if (entry.revents != 0) ++ready;
    }
    return ready;
}

}  // namespace

extern "C" {

ssize_t read(int fd, void* buffer, size_t size) {
    File* file = file_at(fd);
    return file != nullptr ? charge_for_bytes(file->read(static_cast<char*>(buffer), size)) : failure(EBADF);
}

ssize_t write(int fd, const void* buffer, size_t size) {
    File* file = file_at(fd);
    if (file == nullptr) return failure(EBADF);
    return charge_for_bytes(file->write({static_cast<const char*>(buffer), size}));
}

ssize_t writev(int fd, const iovec* pieces, int count) {
    const Charging nobody(nullptr);
    std::string bytes;
    for (const iovec& piece : std::span(pieces, count))
        bytes.append(static_cast<const char*>(piece.iov_base), piece.iov_len);
    return write(fd, bytes.data(), bytes.size());
}

/// Lines of the handshake are received with this, and each costs as much as a message.
ssize_t recv(int fd, void* buffer, size_t size, int /*flags*/) {
    const ssize_t count = read(fd, buffer, size);
    if (count > 0) spend(kernel().costs.message);
    return count;
}

/// Requests of ranks are received with this. It fills only the first buffer, and gives no credentials.
ssize_t recvmsg(int fd, msghdr* message, int /*flags*/) {
    message->msg_controllen = 0;
    const ssize_t count = read(fd, message->msg_iov->iov_base, message->msg_iov->iov_len);
    if (count > 0) spend(kernel().costs.request);
    return count;
}

ssize_t send(int fd, const void* buffer, size_t size, int /*flags*/) {
    return write(fd, buffer, size);
}

int close(int fd) {
    if (file_at(fd) == nullptr) return failure(EBADF);
    current_process()->close(fd);
    return 0;
}

int pipe2(int fds[2], int /*flags*/) noexcept {
    return open_both(Stream::pipe(), fds);
}

int socketpair(int /*domain*/, int /*type*/, int /*protocol*/, int fds[2]) noexcept {
    return open_both(Stream::socket_pair(), fds);
}

int dup2(int fd, int target) noexcept {
    if (file_at(fd) == nullptr) return failure(EBADF);
    const std::shared_ptr<File> file = current_process()->files[fd];
    if (file_at(target) != nullptr) close(target);
    return current_process()->open(file, target);
}

int fcntl(int fd, int command, ...) {
    if (file_at(fd) == nullptr) return failure(EBADF);
    switch (command) {
    case F_DUPFD_CLOEXEC: {
        va_list arguments;
        va_start(arguments, command);
        const int lowest = va_arg(arguments, int);
        va_end(arguments);
        return open_descriptor(current_process()->files[fd], lowest);
    }
    case F_GETFD: return FD_CLOEXEC;
    case F_GETFL: return O_RDWR;
    case F_SETFD:
    case F_SETFL: return 0;
    default: return failure(EINVAL);
    }
}

int ioctl(int fd, unsigned long request, ...) noexcept {
    const Stream* stream = stream_at(fd);
    if (stream == nullptr || request != FIONREAD) return failure(ENOTTY);
    va_list arguments;
    va_start(arguments, request);
    *va_arg(arguments, int*) = static_cast<int>(stream->waiting());
    va_end(arguments);
    return 0;
}

int isatty(int /*fd*/) noexcept {
    errno = ENOTTY;
    return 0;
}

/// The product then copies instead.
ssize_t splice(int /*from*/, off64_t* /*at*/, int /*to*/, off64_t* /*to_at*/, size_t /*size*/,
               unsigned /*flags*/) {
    return failure(EINVAL);
}

int fstat(int fd, struct stat* status) noexcept {
    const File* file = file_at(fd);
    if (file == nullptr) return failure(EBADF);
    *status = {};
    status->st_mode = file->type();
    status->st_ino = reinterpret_cast<std::uintptr_t>(file);
    status->st_rdev = makedev(1, 3);  // The only device is /dev/null.
    return 0;
}

int poll(pollfd* fds, nfds_t count, int timeout_ms) {
    if (current_process() == nullptr) return failure(EBADF);
    Thread& thread = *Thread::current();
    const std::span wanted(fds, count);
    const Duration deadline = timeout_ms < 0 ? Duration::max() : kernel().now() + 1ms * timeout_ms;
    while (mark_ready(wanted) == 0 && kernel().now() < deadline) {
        for (const pollfd& entry : wanted) {
            if (File* file = file_at(entry.fd)) file->add_waiter(thread);
        }
        const auto alarm = kernel().clock.at(deadline, [&thread] { thread.wake(); });
        thread.wait();
        if (kernel().clock.now() < deadline) kernel().clock.cancel(alarm);
        for (const pollfd& entry : wanted) {
            if (File* file = file_at(entry.fd)) file->remove_waiter(thread);
        }
    }
    return mark_ready(wanted);
}

// _FORTIFY_SOURCE turns some calls into these.
ssize_t __read_chk(int fd, void* buffer, size_t size, size_t /*capacity*/) {
    return read(fd, buffer, size);
}

ssize_t __recv_chk(int fd, void* buffer, size_t size, size_t /*capacity*/, int flags) {
    return recv(fd, buffer, size, flags);
}

int __poll_chk(pollfd* fds, nfds_t count, int timeout_ms, size_t /*capacity*/) {
    return poll(fds, count, timeout_ms);
}

}  // extern "C"
}  // namespace iolaus::simulation
