// The listening side of TCP: it accepts connections that prove the job's secret, and drops all others.
#pragma once

#include "base/bounded_server.hpp"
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
    void encrypt(std::unique_ptr<Cipher> cipher) { socket_.encrypt(std::move(cipher)); }
    Channel into_channel();

private:
    void read();

    LineSocket socket_;
    OnLine on_line_;
    Watch readable_;
};

class AuthListener {
public:
    /// It may destroy the AuthListener.
    using OnProxy = std::function<void(std::unique_ptr<LineConnection>, const std::string& identity)>;

    /// `expected` proxies can connect at once without any of them being dropped.
    AuthListener(EventLoop& loop, Fd listener, Credentials credentials, std::size_t expected, OnProxy on_proxy);

    /// `callback` is called, again and again, while a proxy cannot be accepted for lack of descriptors.
    void on_no_descriptor(Callback callback) { unauthenticated_.on_no_descriptor = std::move(callback); }

private:
    struct UnauthenticatedPeer {
        std::unique_ptr<LineConnection> connection;
        ServerHandshake handshake;
    };

    std::unique_ptr<UnauthenticatedPeer> make_peer(ClientId id, Fd socket);
    void on_line(ClientId id, const std::optional<std::string>& line);

    EventLoop& loop_;
    Credentials credentials_;
    OnProxy on_proxy_;
    BoundedServer<UnauthenticatedPeer> unauthenticated_;
};

}  // namespace iolaus::start
