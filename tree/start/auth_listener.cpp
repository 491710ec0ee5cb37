#include "tree/start/auth_listener.hpp"

#include "base/log.hpp"

namespace iolaus::start {
namespace {

// A real proxy that is dropped for either limit connects again.
constexpr std::size_t spare_connections = 64;
constexpr Duration handshake_timeout = std::chrono::seconds(5);

}  // namespace

LineConnection::LineConnection(EventLoop& loop, Fd socket)
    : socket_(std::move(socket)), readable_(loop, socket_.fd(), Until::readable, [this] { read(); }) {
    readable_.start();
}

Channel LineConnection::into_channel() {
    readable_.stop();
    return socket_.into_channel();
}

void LineConnection::read() {
    const bool is_open = socket_.receive();
    const auto line = socket_.take_line();
    if (line || !is_open) OnLine{on_line_}(line);
}

AuthListener::AuthListener(EventLoop& loop, Fd listener, Credentials credentials, std::size_t expected,
                           OnProxy on_proxy)
    : loop_(loop),
      credentials_(std::move(credentials)),
      on_proxy_(std::move(on_proxy)),
      unauthenticated_(loop, std::move(listener), {expected + spare_connections, handshake_timeout},
                       [this](ClientId id, Fd socket) { return make_peer(id, std::move(socket)); }) {}

std::unique_ptr<AuthListener::UnauthenticatedPeer> AuthListener::make_peer(ClientId id, Fd socket) {
    set_nonblocking(socket);
    auto connection = std::make_unique<LineConnection>(loop_, std::move(socket));
    connection->listen([this, id](const auto& line) { on_line(id, line); });
    return std::make_unique<UnauthenticatedPeer>(
        UnauthenticatedPeer{std::move(connection), ServerHandshake(credentials_)});
}

void AuthListener::on_line(ClientId id, const std::optional<std::string>& line) {
    UnauthenticatedPeer* peer = unauthenticated_.find(id);
    if (line && !peer->handshake.has_challenged()) {
        if (const auto challenge = peer->handshake.challenge(*line)) {
            peer->connection->send(*challenge);
            return;
        }
    }
    auto admission = line ? peer->handshake.verify(*line) : std::nullopt;
    std::unique_ptr<LineConnection> connection = std::move(unauthenticated_.release(id)->connection);
    if (!admission) {
        trace("dropped a connection that did not prove the job's secret");
        return;
    }
    connection->send(admission->welcome);
    if (!admission->cipher) return;
    connection->encrypt(std::move(admission->cipher));
    OnProxy{on_proxy_}(std::move(connection), admission->identity);
}

}  // namespace iolaus::start
