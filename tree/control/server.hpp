// The listening end of a control socket. A client sends one line, gets one reply, and is disconnected.
#pragma once

#include "base/bounded_server.hpp"
#include "base/connection.hpp"
#include "tree/control/address.hpp"

namespace iolaus::control {

/// Serves our own user and root.
class Server {
public:
    /// Gets the line without its newline.
    using OnRequest = std::function<void(ClientId, const std::string& line)>;

    /// If no socket can be opened, the job runs without one.
    Server(EventLoop& loop, const Address& address, OnRequest on_request);

    /// Does nothing if the client has gone.
    void reply(ClientId id, std::string_view bytes);

private:
    struct Client {
        std::optional<Connection> connection;
        std::string line;
    };

    std::unique_ptr<Client> make_client(ClientId id, Fd socket);
    void take_input(ClientId id, std::string_view bytes);

    EventLoop& loop_;
    OnRequest on_request_;
    std::optional<BoundedServer<Client>> clients_;
};

}  // namespace iolaus::control
