#include "launcher/nameserver/name_server.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "pmi/name_protocol.hpp"

namespace iolaus {
namespace {

/// A connection serves only one request, so the oldest of this many must have stalled.
constexpr std::size_t most_name_clients = 512;

}  // namespace

NameServer::NameServer(EventLoop& loop, ListenOn addresses, std::uint16_t port)
    : loop_(loop),
      server_(loop, listen_tcp(addresses, port), {most_name_clients},
              [this](ClientId id, Fd socket) { return make_client(id, std::move(socket)); }) {}

std::unique_ptr<NameServer::Client> NameServer::make_client(ClientId id, Fd socket) {
    auto client = std::make_unique<Client>();
    client->connection.emplace(
        loop_, std::move(socket), [this, id](std::string_view input) { serve(id, input); },
        [this, id] { server_.drop(id); });
    return client;
}

void NameServer::serve(ClientId id, std::string_view input) {
    Client& client = *server_.find(id);
    std::string_view rest = client.input.append(input);
    try {
        while (const auto request = pmi::take_name_request(rest)) {
            // Otherwise a burst of small lookups could queue copies of a large value without bound.
            if (client.connection->unsent() > pmi::longest_publication) fail("it does not read its replies");
            const std::string reply = pmi::serve_name_request(table_, *request);
            trace("{}: {}", join(*request, " "), reply.empty() ? "not found" : reply);
            client.connection->send(pmi::encode_name_word(reply));
        }
        client.input.erase(0, client.input.size() - rest.size());
    } catch (const Error& error) {
        trace("dropping a client: {}", error.what());
        server_.drop(id);
    }
}

}  // namespace iolaus
