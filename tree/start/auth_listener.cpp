#include "tree/start/auth_listener.hpp"

#include "base/log.hpp"

namespace iolaus::start {
namespace {

// A real proxy that is dropped for either limit connects again.
constexpr std::size_t spare_places = 64;
constexpr Duration time_to_prove = std::chrono::seconds(5);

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
      most_unauthenticated_(expected + spare_places),
      on_proxy_(std::move(on_proxy)),
      overdue_(loop, [this] { drop_overdue(); }),
      listener_(loop, std::move(listener), [this](Fd socket) { admit(std::move(socket)); }) {}

void AuthListener::admit(Fd socket) {
    set_nonblocking(socket);
    if (unauthenticated_.size() >= most_unauthenticated_) unauthenticated_.pop_front();
    const auto peer = unauthenticated_.insert(unauthenticated_.end(),
                                              {std::make_unique<LineConnection>(loop_, std::move(socket)),
                                               ServerHandshake(credentials_), Clock::now() + time_to_prove});
    peer->connection->listen([this, peer](const auto& line) { on_line(peer, line); });
    if (!overdue_.active()) overdue_.start(time_to_prove);
}

void AuthListener::on_line(UnauthenticatedPeers::iterator peer, const std::optional<std::string>& line) {
    if (line && !peer->handshake.has_challenged()) {
        if (const auto challenge = peer->handshake.challenge(*line)) {
            peer->connection->send(*challenge);
            return;
        }
    }
    const auto identity = line ? peer->handshake.verify(*line) : std::nullopt;
    std::unique_ptr<LineConnection> connection = std::move(peer->connection);
    unauthenticated_.erase(peer);
    if (!identity) {
        trace("dropped a connection that did not prove the job's secret");
        return;
    }
    connection->send(welcome);
    OnProxy{on_proxy_}(std::move(connection), *identity);
}

void AuthListener::drop_overdue() {
    const Clock::time_point now = Clock::now();
    while (!unauthenticated_.empty() && unauthenticated_.front().deadline <= now) unauthenticated_.pop_front();
    if (!unauthenticated_.empty())
        overdue_.start(std::chrono::ceil<Duration>(unauthenticated_.front().deadline - now));
}

}  // namespace iolaus::start
