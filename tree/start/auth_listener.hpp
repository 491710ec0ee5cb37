// The listening side of TCP: it lets in proxies of this job, and drops everybody else.
#pragma once

#include <list>

#include "base/tcp.hpp"
#include "tree/start/handshake.hpp"
#include "tree/start/sockets.hpp"

namespace iolaus::start {

/// An accepted connection. Its callback may destroy it.
class LineConnection {
public:
    /// Gets each line, and nothing at the end.
    using OnLine = std::function<void(const std::optional<std::string>&)>;

    LineConnection(EventLoop& loop, Fd socket);

    void listen(OnLine on_line) { on_line_ = std::move(on_line); }
    void send(std::string_view line) const { socket_.send(line); }
    Channel into_channel();

private:
    void read();

    LineSocket socket_;
    OnLine on_line_;
    Watch readable_;
};

class AuthListener {
public:
    /// It may destroy the listener.
    using OnProxy = std::function<void(std::unique_ptr<LineConnection>, const std::string& identity)>;

    /// `expected` proxies can connect at once without any being dropped.
    AuthListener(EventLoop& loop, Fd listener, Credentials credentials, std::size_t expected, OnProxy on_proxy);

private:
    struct UnauthenticatedPeer {
        std::unique_ptr<LineConnection> connection;
        ServerHandshake handshake;
        Clock::time_point deadline;
    };
    using UnauthenticatedPeers = std::list<UnauthenticatedPeer>;

    void admit(Fd socket);
    void on_line(UnauthenticatedPeers::iterator peer, const std::optional<std::string>& line);
    void drop_overdue();

    EventLoop& loop_;
    Credentials credentials_;
    std::size_t most_unauthenticated_;
    OnProxy on_proxy_;
    UnauthenticatedPeers unauthenticated_;  ///< the oldest first
    Timer overdue_;
    TcpListener listener_;
};

}  // namespace iolaus::start
