#include "tree/control/server.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"

namespace iolaus::control {

constexpr std::size_t most_clients = 32;
constexpr std::size_t longest_request = 256;

Server::Server(EventLoop& loop, const Address& address, OnRequest on_request)
    : loop_(loop), on_request_(std::move(on_request)) {
    if (Fd listener = address.listen()) {
        clients_.emplace(loop, std::move(listener), ServerLimits{most_clients},
                         [this](ClientId id, Fd socket) { return make_client(id, std::move(socket)); });
    } else {
        trace("no control socket: {}", error_text(errno));
    }
}

std::unique_ptr<Server::Client> Server::make_client(ClientId id, Fd socket) {
    const auto peer = peer_of(socket);
    if (!peer || (peer->uid != geteuid() && peer->uid != 0)) return nullptr;
    const auto drop = [this, id] { clients_->drop(id); };
    auto client = std::make_unique<Client>();
    client->connection.emplace(
        loop_, std::move(socket), [this, id](std::string_view bytes) { take_input(id, bytes); }, drop);
    client->connection->on_drained = drop;
    return client;
}

void Server::take_input(ClientId id, std::string_view bytes) {
    std::string& line = clients_->find(id)->line;
    if (line.ends_with('\n') || line.size() + bytes.size() > longest_request) return clients_->drop(id);
    line += bytes;
    if (line.ends_with('\n')) on_request_(id, line.substr(0, line.size() - 1));
}

void Server::reply(ClientId id, std::string_view bytes) {
    Client* client = clients_ ? clients_->find(id) : nullptr;
    if (client == nullptr) return;
    client->connection->send(bytes);
    if (client->connection->unsent() == 0) clients_->drop(id);
}

}  // namespace iolaus::control
