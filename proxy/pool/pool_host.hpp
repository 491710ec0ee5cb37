// A pool's part in each of its proxies: it relays what clients ask, and starts and connects their proxies.
#pragma once

#include <list>

#include "base/acceptor.hpp"
#include "base/worker.hpp"
#include "proxy/pool/tunnel.hpp"
#include "proxy/service.hpp"
#include "tree/stall_timer.hpp"

namespace iolaus::pool {

class PoolHost {
public:
    explicit PoolHost(ProxyCore& core);

    void receive(HostId from, const PoolMessage& message);

private:
    struct Client {
        Fd socket;
        std::string input;
        std::string output;
        std::optional<Watch> readable;
        std::optional<Watch> writable;
    };
    /// A proxy and its guardian share a stderr, so its end of file says that both have exited.
    struct StartedProxy {
        LeaseId lease = 0;
        Fd stderr_pipe;
        std::optional<Watch> readable;
    };

    void open(const OpenHost& order);
    void refuse_to_open(std::string problem);
    void admit(Fd socket);
    void read_client(SocketId id);
    void check_room_for_job() const;
    void reply(SocketId id, const Reply& reply);
    void flush(Client& client);
    void start_proxy(const StartProxy& order);
    void watch_proxy(LeaseId lease, Fd stderr_pipe);
    void connect_client(HostId from, const TunnelOpened& opened);
    void add_tunnel(SocketId id, Fd socket, Tunnel::Peer peer);

    ProxyCore& core_;
    std::size_t descriptor_limit_;
    Worker worker_;
    StallTimer opening_stalled_;
    SocketId last_id_ = 0;
    std::map<SocketId, Client> clients_;
    std::map<SocketId, Tunnel> tunnels_;
    std::list<StartedProxy> proxies_;
    std::optional<Acceptor> listener_;
};

}  // namespace iolaus::pool
