// The port that ranks are told of. It learns who is calling, and lets each through to the library in time.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/tcp.hpp"
#include "pmi/pmix/protocol.hpp"
#include "proxy/pmix/relay.hpp"
#include "proxy/service.hpp"

namespace iolaus::pmix {

class PmixListener {
public:
    /// `on_client` is called for each rank that asks for the server. Throws Error where it cannot listen.
    PmixListener(ProxyCore& core, Callback on_client);

    std::uint16_t port() const { return listener_.port(); }
    /// The library, on that port, is ready for the job's ranks.
    void open(JobId job, std::uint16_t library_port);
    /// The job has ended. Its connections, such as those of daemons that it left, are dropped.
    void close(JobId job);
    /// Whether any rank is connected or waiting.
    bool in_use() const { return !clients_.empty(); }
    /// The versions of the libraries of those members that are connected here.
    std::set<std::string> client_versions(const Members& members) const;

private:
    using ConnectionId = std::uint64_t;  ///< numbers the connections, oldest first

    struct PmixClient {
        std::unique_ptr<Relay> relay;
        LocalRank* rank = nullptr;
        std::string version;
        std::uint32_t earlier_programs = 0;  ///< the MPI programs that its rank had begun before
        bool began = false;
    };

    void accept(Fd socket);
    void identify(ConnectionId connection_id, const Greeting& greeting);
    void begin(ConnectionId connection_id);
    void remove(ConnectionId connection_id, Relay::Side ended_by);
    bool follows_connected_program(const PmixClient& next) const;
    /// Connects those whose job is open. Unless `overdue`, one that follows a connected program is held.
    void admit_waiting(bool overdue = false);

    ProxyCore& core_;
    Callback on_client_;
    std::map<JobId, std::uint16_t> open_jobs_;
    ConnectionId last_connection_id_ = 0;
    std::map<ConnectionId, std::unique_ptr<Relay>> unidentified_;  ///< they have not greeted yet
    std::map<ConnectionId, PmixClient> clients_;
    std::set<ConnectionId> waiting_;  ///< callers that are not yet connected to the library
    Timer timeout_;
    TcpListener listener_;
};

}  // namespace iolaus::pmix
