// Keeps names for any number of jobs, in Hydra's protocol.
#pragma once

#include <map>

#include "base/connection.hpp"
#include "base/tcp.hpp"
#include "pmi/name_table.hpp"

namespace iolaus {

class NameServer {
public:
    NameServer(EventLoop& loop, ListenOn addresses, std::uint16_t port);

    std::uint16_t port() const { return listener_.port(); }

private:
    struct Client {
        std::optional<Connection> connection;
        std::string input;
    };

    void admit(Fd socket);
    void serve(std::uint64_t id, std::string_view input);
    void drop(std::uint64_t id);

    EventLoop& loop_;
    pmi::NameTable table_;
    std::map<std::uint64_t, std::unique_ptr<Client>> clients_;  ///< the oldest first
    std::uint64_t last_id_ = 0;
    TcpListener listener_;
};

}  // namespace iolaus
