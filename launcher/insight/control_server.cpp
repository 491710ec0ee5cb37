#include "launcher/insight/control_server.hpp"

#include "base/error.hpp"
#include "base/log.hpp"

namespace iolaus::insight {

/// Beyond this the oldest is dropped, so clients that stall can neither pile up nor lock others out.
constexpr std::size_t most_control_clients = 32;
constexpr std::size_t longest_control_request = 256;

ControlServer::ControlServer(EventLoop& loop, OnRequest on_request)
    : loop_(loop), on_request_(std::move(on_request)) {
    if (Fd socket = ControlAddress::for_this_process().listen()) {
        listener_.emplace(loop, std::move(socket), [this](Fd client) { admit(std::move(client)); });
    } else {
        trace("no control socket: {}", error_text(errno));
    }
}

void ControlServer::admit(Fd socket) {
    if (!peer_is_same_user(socket)) return;
    if (clients_.size() == most_control_clients) drop(clients_.begin()->first);
    const ClientId id = ++last_id_;
    auto connection = std::make_unique<Connection>(
        loop_, std::move(socket), [this, id](std::string_view bytes) { take_input(id, bytes); },
        [this, id] { drop(id); });
    connection->on_drained = [this, id] { drop(id); };
    clients_[id].connection = std::move(connection);
}

void ControlServer::take_input(ClientId id, std::string_view bytes) {
    Client& client = clients_.at(id);
    if (client.has_asked || client.line.size() + bytes.size() > longest_control_request) return drop(id);
    client.line += bytes;
    if (!client.line.ends_with('\n')) return;
    client.has_asked = true;
    const std::string line = client.line.substr(0, client.line.size() - 1);
    constexpr std::string_view version = IOLAUS_VERSION " ";
    try {
        if (!line.starts_with(version))
            fail("it runs under Iolaus {}; use the iolaus command of that version", IOLAUS_VERSION);
        on_request_(line.substr(version.size()), [this, id](const ControlReply& reply) { respond(id, reply); });
    } catch (const Error& error) {
        respond(id, Refusal{error.what()});
    }
}

void ControlServer::respond(ClientId id, const ControlReply& reply) {
    const auto found = clients_.find(id);
    if (found == clients_.end()) return;
    found->second.connection->send(wire::encode(reply));
    if (found->second.connection->unsent() == 0) drop(id);
}

void ControlServer::drop(ClientId id) {
    if (auto entry = clients_.extract(id)) {
        entry.mapped().connection->close();
        loop_.dispose(std::move(entry.mapped().connection));
    }
}

}  // namespace iolaus::insight
