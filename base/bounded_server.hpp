// A listening socket and the clients that it has accepted, for sockets that anybody can connect to.
#pragma once

#include <map>
#include <optional>

#include "base/acceptor.hpp"
#include "base/tcp.hpp"

namespace iolaus {

using ClientId = std::uint64_t;

struct ServerLimits {
    /// Beyond this many, a new client evicts the oldest, so stalled clients cannot pile up or block others.
    std::size_t most_clients = 0;
    /// A client is dropped this long after it connected.
    std::optional<Duration> timeout;
};

/// `Client` is the owner's state for one connection, including the socket.
template <typename Client>
class BoundedServer {
public:
    /// Returns null to refuse the connection.
    using MakeClient = std::function<std::unique_ptr<Client>(ClientId, Fd)>;

    /// Takes over a non-blocking socket that already listens.
    BoundedServer(EventLoop& loop, Fd listener, ServerLimits limits, MakeClient make_client)
        : loop_(loop),
          limits_(limits),
          make_client_(std::move(make_client)),
          overdue_(loop, [this] { drop_overdue(); }),
          acceptor_(loop, std::move(listener), [this](Fd socket) { admit(std::move(socket)); }) {
        acceptor_.on_no_descriptor = [this] { free_a_descriptor(); };
    }

    /// Called while a client waits to be accepted, no descriptor is left, and there is no client to drop.
    Callback on_no_descriptor;

    std::uint16_t port() const { return port_of(acceptor_.socket()); }
    void set_most_clients(std::size_t count) { limits_.most_clients = count; }

    /// Returns null for a client that has been dropped or released.
    Client* find(ClientId id) const {
        const auto found = clients_.find(id);
        return found == clients_.end() ? nullptr : found->second.client.get();
    }

    /// Transfers the client to the caller. The limits no longer apply to it.
    std::unique_ptr<Client> release(ClientId id) {
        auto entry = clients_.extract(id);
        return entry ? std::move(entry.mapped().client) : nullptr;
    }

    /// The client is destroyed once the present callback has returned, so it may drop itself.
    void drop(ClientId id) { loop_.dispose(release(id)); }

private:
    struct Entry {
        std::unique_ptr<Client> client;
        Clock::time_point connected_at;
    };

    void admit(Fd socket) {
        std::unique_ptr<Client> client = make_client_(++last_id_, std::move(socket));
        if (!client) return;
        while (!clients_.empty() && clients_.size() >= limits_.most_clients) drop(clients_.begin()->first);
        clients_[last_id_] = {std::move(client), Clock::now()};
        if (limits_.timeout && !overdue_.active()) overdue_.start(*limits_.timeout);
    }

    /// A client that has only just connected is given a moment to finish or be released.
    void free_a_descriptor() {
        if (clients_.empty()) return on_no_descriptor ? on_no_descriptor() : void();
        const auto& [id, oldest] = *clients_.begin();
        if (Clock::now() - oldest.connected_at > std::chrono::seconds(1)) drop(id);
    }

    void drop_overdue() {
        while (limits_.timeout && !clients_.empty()) {
            const auto& [id, oldest] = *clients_.begin();
            const auto left =
                std::chrono::ceil<Duration>(oldest.connected_at + *limits_.timeout - Clock::now());
            if (left > Duration::zero()) return overdue_.start(left);
            drop(id);
        }
    }

    EventLoop& loop_;
    ServerLimits limits_;
    MakeClient make_client_;
    std::map<ClientId, Entry> clients_;  ///< the oldest first
    ClientId last_id_ = 0;
    Timer overdue_;
    Acceptor acceptor_;
};

}  // namespace iolaus
