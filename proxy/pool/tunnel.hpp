// One end of a byte stream that crosses the pool's tree. It carries a link of a job that runs in the pool.
#pragma once

#include "base/event_loop.hpp"
#include "base/fd.hpp"
#include "tree/pool/messages.hpp"

namespace iolaus::pool {

/// At most one window of bytes is in flight in each direction, so a job that stalls blocks no other.
class Tunnel {
public:
    struct Peer {
        HostId host = 0;
        SocketId end = 0;
    };

    /// The socket is non-blocking. `on_closed` is called once, and may destroy this.
    Tunnel(EventLoop& loop, MessageSender& sender, Fd socket, Peer peer, Callback on_closed);

    HostId peer_host() const { return peer_.host; }
    void receive(const TunnelData& data);
    void receive(const TunnelCredit& credit);
    void receive(const TunnelClosed& closed);

private:
    void read();
    void write();

    MessageSender& sender_;
    Fd socket_;
    Peer peer_;
    Callback on_closed_;
    std::size_t credit_;
    std::size_t owed_credit_ = 0;
    std::string unwritten_;
    bool peer_has_closed_ = false;
    Watch readable_;
    Watch writable_;
};

}  // namespace iolaus::pool
