#include "launcher/nameserver/name_server.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "pmi/name_protocol.hpp"

namespace iolaus {
namespace {

/// Beyond this the oldest is dropped. It must have stalled, as a connection serves only one request.
constexpr std::size_t most_name_clients = 512;

}  // namespace

NameServer::NameServer(EventLoop& loop, ListenOn addresses, std::uint16_t port)
    : loop_(loop), listener_(loop, addresses, port, [this](Fd socket) { admit(std::move(socket)); }) {}

void NameServer::admit(Fd socket) {
    if (clients_.size() == most_name_clients) drop(clients_.begin()->first);
    const std::uint64_t id = ++last_id_;
    clients_[id] = std::make_unique<Client>();
    clients_[id]->connection.emplace(
        loop_, std::move(socket), [this, id](std::string_view input) { serve(id, input); },
        [this, id] { drop(id); });
}

void NameServer::serve(std::uint64_t id, std::string_view input) {
    Client& client = *clients_.at(id);
    std::string_view rest = client.input.append(input);
    try {
        while (const auto request = pmi::take_name_request(rest)) {
            // Or a burst of small lookups could queue a large value without end.
            if (client.connection->unsent() > pmi::longest_publication) fail("it does not read its replies");
            const std::string reply = pmi::serve_name_request(table_, *request);
            trace("{}: {}", join(*request, " "), reply.empty() ? "not found" : reply);
            client.connection->send(pmi::encode_name_word(reply));
        }
        client.input.erase(0, client.input.size() - rest.size());
    } catch (const Error& error) {
        trace("dropping a client: {}", error.what());
        drop(id);
    }
}

void NameServer::drop(std::uint64_t id) {
    auto client = std::move(clients_.extract(id).mapped());
    client->connection->close();
    loop_.dispose(std::move(client));
}

}  // namespace iolaus
