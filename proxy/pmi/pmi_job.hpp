// PMI for one job on this host: the ranks' connections, and the world that they share.
#pragma once

#include <map>
#include <unordered_map>

#include "base/acceptor.hpp"
#include "base/connection.hpp"
#include "base/tcp.hpp"
#include "pmi/session.hpp"
#include "proxy/pmi/job_host.hpp"
#include "proxy/pmi/mpich_segments.hpp"
#include "proxy/pmi/standalone_server.hpp"

namespace iolaus {

class PmiJob final : public HostJobPart {
public:
    PmiJob(ProxyCore& core, HostJob& job, NameClient& names, StandaloneServer& standalone);

    void check() override;
    void checked() override;
    void setup_rank(LocalRank& rank, RankLaunch& launch) override;
    void started() override;
    void exited(LocalRank& rank) override;
    void reaped() override;
    void peer_died(RankId rank) override;
    void ended() override;

private:
    struct Client {
        std::optional<RankId> rank;  ///< with -pmi-port, unknown at first
        std::optional<Connection> connection;
        std::unique_ptr<pmi::PmiSession> session;  ///< created at the client's first request
    };
    using Clients = std::unordered_multimap<std::optional<RankId>, std::unique_ptr<Client>>;

    Client& add_client(std::optional<RankId> rank, Fd socket);
    pmi::PmiSession& session_of(Client& client);
    void note_init(const Client& client);
    void serve(Client& client, std::string_view input);
    void drop(Client& client);
    Clients::iterator place_of(const Client& client);
    pmi::PmiWorld& world();
    std::uint16_t port();

    ProxyCore& core_;
    HostJob& job_;
    StandaloneServer& standalone_;
    PmiJobHost host_;
    std::optional<pmi::PmiWorld> world_;
    std::optional<Acceptor> listener_;
    Clients clients_;
    RangeSet left_with_dead_socket_;  ///< scripts whose MPI program shut the socket down as it ended
    std::map<std::string, MpichSegments> segments_by_store_;
    std::uint64_t requests_ = 0;
};

}  // namespace iolaus
