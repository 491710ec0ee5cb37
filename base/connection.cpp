#include "base/connection.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace iolaus {

Connection::Connection(EventLoop& loop, Fd socket, std::function<void(std::string_view)> on_input,
                       Callback on_close)
    : socket_(std::move(socket)),
      on_input_(std::move(on_input)),
      on_close_(std::move(on_close)),
      readable_(loop, socket_.get(), Until::readable, [this] { read_once(); }),
      writable_(loop, socket_.get(), Until::writable, [this] {
          flush();
          if (unsent() == 0 && on_drained) on_drained();
      }) {
    readable_.start();
}

void Connection::send(std::string_view bytes) {
    if (!socket_) return;
    output_ += bytes;
    if (!writable_.active()) flush();
}

void Connection::read_pending() {
    constexpr int most_reads = 64;  // so that a peer that keeps writing cannot block the loop
    for (int reads = 0; reads < most_reads && socket_ && read_once(); ++reads) {
    }
}

void Connection::close() {
    readable_.stop();
    writable_.stop();
    socket_.reset();
    output_.clear();
    sent_ = 0;
}

void Connection::track_senders() {
    const int on = 1;
    if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0)
        fail_errno("cannot set up a socket");
    tracks_senders_ = true;
}

bool Connection::read_once() {
    std::array<char, 4096> block;
    // The credentials come first and fill this, so the kernel discards any descriptors that a peer sends.
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control;
    iovec input{block.data(), block.size()};
    msghdr message{.msg_iov = &input,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = tracks_senders_ ? control.size() : 0};
    const ssize_t count = recvmsg(socket_.get(), &message, MSG_DONTWAIT);
    if (count > 0) {
        ucred credentials{};
        if (cmsghdr* header = CMSG_FIRSTHDR(&message))
            std::memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
        sender_ = credentials.pid;
        on_input_({block.data(), static_cast<std::size_t>(count)});
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        close();
        on_close_();
    }
    return count > 0;
}

void Connection::flush() {
    const ssize_t count = ::send(socket_.get(), output_.data() + sent_, unsent(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
        sent_ += static_cast<std::size_t>(count);
    } else if (errno != EAGAIN && errno != EINTR) {
        sent_ = output_.size();  // the peer is gone, as reading will report
    }
    if (unsent() > 0) {
        readable_.stop();
        writable_.start();
        return;
    }
    output_.clear();
    sent_ = 0;
    writable_.stop();
    readable_.start();
}

}  // namespace iolaus
