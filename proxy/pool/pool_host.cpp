#include "proxy/pool/pool_host.hpp"

#include <sys/socket.h>

#include "base/log.hpp"
#include "base/owned_paths.hpp"
#include "base/text.hpp"
#include "proxy/pool/host_capacity.hpp"
#include "proxy/rank_environment.hpp"
#include "tree/pool/socket.hpp"

namespace iolaus::pool {

PoolHost::PoolHost(ProxyCore& core)
    : core_(core),
      descriptor_limit_(core.children().raise_descriptor_limit()),
      worker_(core.loop()),
      opening_stalled_(core.loop(), core.settings().host_timeout, [this] {
          refuse_to_open("finding its CPUs and GPUs took more than " + opening_stalled_.limit_text());
      }) {}

void PoolHost::receive(HostId from, const PoolMessage& message) {
    std::visit(Overloaded{
                   [&](const OpenHost& order) { open(order); },
                   [&](const ToClient& order) { reply(order.client, order.reply); },
                   [&](const StartProxy& order) { start_proxy(order); },
                   [&](const HostsGone& gone) {
                       std::erase_if(tunnels_, [&](const auto& entry) {
                           return gone.hosts.contains(entry.second.peer_host());
                       });
                   },
                   [&](const TunnelOpened& opened) { connect_client(from, opened); },
                   [&](const auto& other) {
                       if constexpr (requires(Tunnel & tunnel) { tunnel.receive(other); }) {
                           const auto found = tunnels_.find(other.end);
                           if (found != tunnels_.end() && found->second.peer_host() == from)
                               found->second.receive(other);
                       }
                   },
               },
               message);
}

void PoolHost::open(const OpenHost& order) {
    try {
        // Jobs leave their staged files to us, for as long as the pool lasts.
        publish_scratch(core_.scratch().path(), order.token);
        if (Fd socket = listen_for_clients(order.token))
            listener_.emplace(core_.loop(), std::move(socket), [this](Fd client) { admit(std::move(client)); });
    } catch (const Error& error) {
        return refuse_to_open(error.what());
    }
    const Environment environment =
        user_environment({.inherited = order.environment}, {}, core_.host(), Environment::of_this_process(),
                         core_.settings().starter.kind);
    const auto result = std::make_shared<HostOpened>();
    opening_stalled_.start();
    worker_.run([result, environment] { *result = read_capacity(environment); },
                [this, result] {
                    opening_stalled_.stop();
                    core_.send(the_launcher, PoolMessage(*result));
                });
}

void PoolHost::refuse_to_open(std::string problem) {
    core_.send(the_launcher, PoolMessage(HostOpened{.problem = std::move(problem)}));
}

void PoolHost::admit(Fd socket) {
    if (!is_own_user(socket)) return;
    set_nonblocking(socket);
    const SocketId id = ++last_id_;
    Client& client = clients_[id];
    client.socket = std::move(socket);
    client.readable.emplace(core_.loop(), client.socket.get(), Until::readable,
                            [this, id] { read_client(id); });
    client.writable.emplace(core_.loop(), client.socket.get(), Until::writable,
                            [this, &client] { flush(client); });
    client.readable->start();
    read_client(id);
}

void PoolHost::read_client(SocketId id) {
    Client& client = clients_.at(id);
    bool is_open = read_more(client.socket, client.input);
    try {
        while (auto request = take_request(client.input)) {
            if (std::holds_alternative<AskSlots>(*request)) check_room_for_job();
            core_.send(the_launcher, PoolMessage(FromClient{id, std::move(*request)}));
        }
    } catch (const Error& error) {
        reply(id, Refused{error.what()});
        is_open = false;
    }
    if (is_open) return;
    clients_.erase(id);
    core_.send(the_launcher, PoolMessage(ClientGone{id}));
}

/// If waiting jobs held every descriptor, those that have slots could not start their proxies, and all would
/// hang.
void PoolHost::check_room_for_job() const {
    constexpr std::size_t spare = 32;
    if (clients_.size() + spare <= descriptor_limit_ - descriptor_limit_ / 4) return;
    fail(
        "the pool has {} already, which is all that its limit of {} open files allows; raise ulimit -Hn, or "
        "use iolaus tasks",
        counted(clients_.size() - 1, "job"), descriptor_limit_);
}

void PoolHost::reply(SocketId id, const Reply& reply) {
    const auto found = clients_.find(id);
    if (found == clients_.end()) return;
    found->second.output += frame(reply);
    flush(found->second);
}

void PoolHost::flush(Client& client) {
    const ssize_t count = send(client.socket.get(), client.output.data(), client.output.size(), MSG_NOSIGNAL);
    if (count > 0) client.output.erase(0, static_cast<std::size_t>(count));
    if (count < 0 && errno != EAGAIN && errno != EINTR) client.output.clear();  // The next read reports it.
    client.output.empty() ? client.writable->stop() : client.writable->start();
}

void PoolHost::start_proxy(const StartProxy& order) {
    try {
        auto [ours, theirs] = make_socket_pair();
        set_nonblocking(ours);
        Pipe errors = make_pipe();
        set_nonblocking(errors.read);
        const std::string program = installed_program("iolaus-proxy");
        core_.children().spawn(
            {.role = ChildRole::proxy,
             .program = program,
             .arguments = {program, "--channel", std::to_string(core_.children().channel_number())},
             .environment = Environment::of_this_process(),
             .stdio = {-1, -1, errors.write.get()},
             .channel = theirs.get(),
             .cpus = order.cpus},
            [](const ChildExit& /*exit*/) {});
        watch_proxy(order.lease, std::move(errors.read));
        const SocketId end = ++last_id_;
        core_.send(order.clients_host, PoolMessage(TunnelOpened{order.client, end}));
        add_tunnel(end, std::move(ours), {order.clients_host, order.client});
    } catch (const Error& error) {
        core_.send(order.clients_host, PoolMessage(ToClient{order.client, Refused{error.what()}}));
        core_.send(the_launcher, PoolMessage(ProxyGone{order.lease}));
    }
}

void PoolHost::watch_proxy(LeaseId lease, Fd stderr_pipe) {
    const auto proxy = proxies_.emplace(proxies_.end());
    proxy->lease = lease;
    proxy->stderr_pipe = std::move(stderr_pipe);
    proxy->readable.emplace(core_.loop(), proxy->stderr_pipe.get(), Until::readable, [this, proxy] {
        std::string text;
        if (read_more(proxy->stderr_pipe, text)) return trace("a job's proxy wrote: {}", printable(trim(text)));
        core_.send(the_launcher, PoolMessage(ProxyGone{proxy->lease}));
        proxies_.erase(proxy);
    });
    proxy->readable->start();
}

void PoolHost::connect_client(HostId from, const TunnelOpened& opened) {
    auto client = clients_.extract(opened.end);
    if (!client) return core_.send(from, PoolMessage(TunnelClosed{opened.other_end}));
    // Nothing else has been written to the socket, so this cannot block. If it fails, the tunnel reads why.
    write_all(client.mapped().socket.get(), frame(ProxyStarted{}));
    client.mapped().readable.reset();
    add_tunnel(opened.end, std::move(client.mapped().socket), {from, opened.other_end});
}

void PoolHost::add_tunnel(SocketId id, Fd socket, Tunnel::Peer peer) {
    tunnels_.try_emplace(id, core_.loop(), core_, std::move(socket), peer, [this, id] { tunnels_.erase(id); });
}

}  // namespace iolaus::pool
