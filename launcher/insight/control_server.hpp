// mpiexec's end of the control socket. It costs nothing until somebody connects.
#pragma once

#include "base/connection.hpp"
#include "base/tcp.hpp"
#include "launcher/insight/control.hpp"

namespace iolaus::insight {

class ControlServer {
public:
    /// To be called once, at any later time. It does nothing if the client has gone.
    using Respond = std::function<void(const ControlReply&)>;
    /// Gets the line after the version. Throwing Error sends a Refusal.
    using OnRequest = std::function<void(std::string_view request, const Respond&)>;

    /// Where no socket can be had, the job runs without one.
    ControlServer(EventLoop& loop, OnRequest on_request);

private:
    using ClientId = std::uint64_t;
    struct Client {
        std::unique_ptr<Connection> connection;
        std::string line;
        bool has_asked = false;
    };

    void admit(Fd socket);
    void take_input(ClientId id, std::string_view bytes);
    void respond(ClientId id, const ControlReply& reply);
    void drop(ClientId id);

    EventLoop& loop_;
    OnRequest on_request_;
    std::optional<TcpListener> listener_;  ///< given a socket, it accepts from one of any family
    std::map<ClientId, Client> clients_;  ///< the oldest first
    ClientId last_id_ = 0;
};

}  // namespace iolaus::insight
