#include "proxy/pool/tunnel.hpp"

#include <sys/socket.h>

#include "tree/pool/socket.hpp"

namespace iolaus::pool {
namespace {

constexpr std::size_t tunnel_window = 256 << 10;

}  // namespace

Tunnel::Tunnel(EventLoop& loop, MessageSender& sender, Fd socket, Peer peer, Callback on_closed)
    : sender_(sender),
      socket_(std::move(socket)),
      peer_(peer),
      on_closed_(std::move(on_closed)),
      credit_(tunnel_window),
      readable_(loop, socket_.get(), Until::readable, [this] { read(); }),
      writable_(loop, socket_.get(), Until::writable, [this] { write(); }) {
    readable_.start();
}

void Tunnel::receive(const TunnelData& data) {
    unwritten_ += data.bytes;
    if (!writable_.active()) write();
}

void Tunnel::receive(const TunnelCredit& credit) {
    credit_ += credit.bytes;
    if (!peer_has_closed_) readable_.start();
}

void Tunnel::receive(const TunnelClosed& /*closed*/) {
    peer_has_closed_ = true;
    readable_.stop();
    if (unwritten_.empty()) std::exchange(on_closed_, nullptr)();
}

void Tunnel::read() {
    TunnelData data{peer_.end};
    if (!read_more(socket_, data.bytes, credit_)) {
        sender_.send(peer_.host, PoolMessage(TunnelClosed{peer_.end}));
        return std::exchange(on_closed_, nullptr)();
    }
    credit_ -= data.bytes.size();
    if (credit_ == 0) readable_.stop();
    sender_.send(peer_.host, PoolMessage(std::move(data)));
}

void Tunnel::write() {
    const ssize_t count = send(socket_.get(), unwritten_.data(), unwritten_.size(), MSG_NOSIGNAL);
    std::size_t done = count > 0 ? static_cast<std::size_t>(count) : 0;
    // The reader has gone. What it wrote before that is still passed on, and then its end of file.
    if (count < 0 && errno != EAGAIN && errno != EINTR) done = unwritten_.size();
    unwritten_.erase(0, done);
    owed_credit_ += done;
    if (owed_credit_ >= tunnel_window / 4)
        sender_.send(peer_.host, PoolMessage(TunnelCredit{peer_.end, std::exchange(owed_credit_, 0)}));
    if (!unwritten_.empty()) return writable_.start();
    writable_.stop();
    if (peer_has_closed_) std::exchange(on_closed_, nullptr)();
}

}  // namespace iolaus::pool
