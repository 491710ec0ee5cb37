#include "base/connection.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"

namespace iolaus {
namespace {

/// A peer that goes on writing must not hold up the loop.
constexpr int most_reads_at_once = 64;

}  // namespace

Connection::Connection(EventLoop& loop, Fd socket, std::function<void(std::string_view)> on_input,
                       Callback on_close)
    : loop_(loop),
      socket_(std::move(socket)),
      on_input_(std::move(on_input)),
      on_close_(std::move(on_close)),
      readable_(std::in_place, loop, socket_.get(), Until::readable, [this] { read_once(); }),
      writable_(loop, socket_.get(), Until::writable, [this] {
          flush();
          if (unsent() == 0 && on_drained) on_drained();
      }) {
    readable_->start();
}

void Connection::send(std::string_view bytes) {
    if (!socket_) return;
    output_ += bytes;
    if (!writable_.active()) flush();
}

void Connection::read_pending() {
    for (int reads = 0; reads < most_reads_at_once && socket_ && read_once(); ++reads) {
    }
}

void Connection::close() {
    readable_->stop();
    writable_.stop();
    if (discard_timer_) discard_peeked();  // The peer would get ECONNRESET in place of end of file.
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

void Connection::avoid_waking_peer() {
    // A sandbox may accept an option that it lacks, so it is read back. Without it, we are only slower.
    int offset = 0;
    socklen_t size = sizeof offset;
    if (setsockopt(socket_.get(), SOL_SOCKET, SO_PEEK_OFF, &offset, size) != 0 ||
        getsockopt(socket_.get(), SOL_SOCKET, SO_PEEK_OFF, &offset, &size) != 0 || offset != 0) {
        return;
    }
    discard_timer_.emplace(loop_, [this] { discard_peeked(); });
    readable_.emplace(loop_, socket_.get(), Until::more_input, [this] { read_arrivals(); });
    readable_->start();
}

/// No further event comes for what has arrived, so all of it is read, unless the watch is started anew.
void Connection::read_arrivals() {
    for (int reads = 0; reads < most_reads_at_once; ++reads) {
        if (!read_once() || !readable_->active()) return;
    }
    readable_->stop();
    readable_->start();
}

void Connection::note_peeked(std::size_t bytes) {
    constexpr std::size_t most_peeks = 16;
    // Peeked input counts against the peer's buffer, which many small writes can fill.
    constexpr Duration longest_stay = std::chrono::milliseconds(50);
    peeked_bytes_ += bytes;
    if (++peeks_ == most_peeks) return discard_peeked();
    if (peeks_ == 1) discard_timer_->start(longest_stay);
}

void Connection::discard_peeked() {
    discard_timer_->stop();
    peeks_ = 0;
    std::array<char, 4096> block;
    while (peeked_bytes_ > 0) {
        const ssize_t count =
            recv(socket_.get(), block.data(), std::min(peeked_bytes_, block.size()), MSG_DONTWAIT);
        peeked_bytes_ =
            count > 0 ? peeked_bytes_ - static_cast<std::size_t>(count) : 0;  // Reading reports a failure.
    }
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
    const ssize_t count = recvmsg(socket_.get(), &message, MSG_DONTWAIT | (discard_timer_ ? MSG_PEEK : 0));
    if (count > 0) {
        ucred credentials{};
        if (cmsghdr* header = CMSG_FIRSTHDR(&message))
            std::memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
        sender_ = credentials.pid;
        if (discard_timer_) note_peeked(static_cast<std::size_t>(count));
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
        readable_->stop();
        writable_.start();
        return;
    }
    output_.clear();
    sent_ = 0;
    writable_.stop();
    readable_->start();
}

}  // namespace iolaus
