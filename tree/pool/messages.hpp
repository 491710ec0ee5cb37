// The messages between a pool and its proxies, and between two of its proxies.
#pragma once

#include "tree/envelope.hpp"
#include "tree/pool/requests.hpp"

namespace iolaus::pool {

/// Numbers the clients and tunnel ends of one proxy.
using SocketId = std::uint64_t;

/// Listen for clients, and answer HostOpened.
struct OpenHost {
    std::string token;
    Environment environment;  ///< the pool's, which may list GPUs
    IOLAUS_FIELDS(token, environment)
};

/// The answer to OpenHost: what the host can give to the pool.
struct HostOpened {
    std::vector<std::uint32_t> cpus;  ///< The threads of a core are neighbours, as are the cores of a package.
    std::uint32_t usable_cpus = 0;  ///< fewer under a cgroup's quota
    std::vector<std::string> gpus;
    std::vector<std::string> gpu_variables;  ///< Each is set to the names of a job's GPUs.
    Environment gpu_settings;
    std::string problem;
    IOLAUS_FIELDS(cpus, usable_cpus, gpus, gpu_variables, gpu_settings, problem)
};

struct FromClient {
    SocketId client = 0;
    Request request;
    IOLAUS_FIELDS(client, request)
};

struct ToClient {
    SocketId client = 0;
    Reply reply;
    IOLAUS_FIELDS(client, reply)
};

struct ClientGone {
    SocketId client = 0;
    IOLAUS_FIELDS(client)
};

/// Start a proxy for a lease, open a tunnel to the client that asked for it, and later answer ProxyGone.
struct StartProxy {
    LeaseId lease = 0;
    RangeSet cpus;
    HostId clients_host = 0;
    SocketId client = 0;
    IOLAUS_FIELDS(lease, cpus, clients_host, client)
};

/// The proxy and its guardian have exited, so their ranks are gone.
struct ProxyGone {
    LeaseId lease = 0;
    IOLAUS_FIELDS(lease)
};

/// Close the tunnels that lead to these hosts.
struct HostsGone {
    RangeSet hosts;
    IOLAUS_FIELDS(hosts)
};

// In the messages of a tunnel, `end` is the receiver's own.

struct TunnelOpened {
    SocketId end = 0;
    SocketId other_end = 0;
    IOLAUS_FIELDS(end, other_end)
};

struct TunnelData {
    SocketId end = 0;
    std::string bytes;
    IOLAUS_FIELDS(end, bytes)
};

struct TunnelCredit {
    SocketId end = 0;
    std::uint64_t bytes = 0;
    IOLAUS_FIELDS(end, bytes)
};

struct TunnelClosed {
    SocketId end = 0;
    IOLAUS_FIELDS(end)
};

}  // namespace iolaus::pool

namespace iolaus {

using PoolMessage = std::variant<pool::OpenHost, pool::HostOpened, pool::FromClient, pool::ToClient,
                                 pool::ClientGone, pool::StartProxy, pool::ProxyGone, pool::HostsGone,
                                 pool::TunnelOpened, pool::TunnelData, pool::TunnelCredit, pool::TunnelClosed>;
template <>
inline constexpr std::optional<Topic> topic_of<PoolMessage> = Topic::pool;

}  // namespace iolaus
