// Keeps names for any number of jobs, in Hydra's protocol.
#pragma once

#include "base/bounded_server.hpp"
#include "base/connection.hpp"
#include "pmi/name_table.hpp"

namespace iolaus {

class NameServer {
public:
    NameServer(EventLoop& loop, ListenOn addresses, std::uint16_t port);

    std::uint16_t port() const { return server_.port(); }

private:
    struct Client {
        std::optional<Connection> connection;
        std::string input;
    };

    std::unique_ptr<Client> make_client(ClientId id, Fd socket);
    void serve(ClientId id, std::string_view input);

    EventLoop& loop_;
    pmi::NameTable table_;
    BoundedServer<Client> server_;
};

}  // namespace iolaus
