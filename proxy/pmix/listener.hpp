// The port that ranks connect to. It finds out which rank each client is, and relays it to libpmix once the
// server knows the rank's job.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/bounded_server.hpp"
#include "pmi/pmix/protocol.hpp"
#include "proxy/pmix/relay.hpp"
#include "proxy/service.hpp"

namespace iolaus::pmix {

class PmixListener {
public:
    using OnClient = std::function<void(const LocalRank&, const std::string& version)>;

    /// `on_client` is called for each rank that asks for the server. Throws Error if it cannot listen.
    PmixListener(ProxyCore& core, OnClient on_client);

    /// Called when libpmix has closed a client's connection, before the client can notice.
    Callback on_library_hangup;

    std::uint16_t port() const { return unidentified_.port(); }
    /// The server is ready for the job's ranks.
    void open(JobId job);
    /// The job has ended. Its connections, such as those of daemons that it left, are dropped.
    void close(JobId job);
    /// The server has been ended, so clients must wait for the next one.
    void pause() { open_jobs_ = {}; }
    /// Whether any rank is connected or waiting.
    bool in_use() const { return !clients_.empty(); }
    /// The versions of the libraries of those members that are connected here.
    std::set<std::string> client_versions(const Members& members) const;

private:
    struct PmixClient {
        std::unique_ptr<Relay> relay;
        LocalRank* rank = nullptr;
        std::string version;
        std::uint32_t earlier_programs = 0;  ///< the MPI programs that its rank had begun before
        bool began = false;
    };

    std::unique_ptr<Relay> accept(ClientId id, Fd socket);
    void identify(ClientId id, const Greeting& greeting);
    void begin(ClientId id);
    void remove(ClientId id, Relay::Side ended_by);
    bool follows_connected_program(const PmixClient& next) const;
    /// Connects the waiting clients of open jobs. Unless `overdue`, a client waits while an earlier MPI program
    /// of its job is still connected.
    void admit_waiting(bool overdue = false);
    /// Returns false if the client must go on waiting.
    bool connect(const PmixClient& client);

    ProxyCore& core_;
    OnClient on_client_;
    RangeSet open_jobs_;
    std::map<ClientId, PmixClient> clients_;
    std::set<ClientId> waiting_;  ///< the clients that are not yet connected to libpmix
    Timer hold_timer_;
    BoundedServer<Relay> unidentified_;  ///< the connections that have sent no greeting yet
};

}  // namespace iolaus::pmix
