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

class Doorway {
public:
    /// `on_caller` is called for each rank that asks for the server. Throws Error where it cannot listen.
    Doorway(ProxyCore& core, Callback on_caller);

    std::uint16_t port() const { return listener_.port(); }
    /// The library, on that port, is ready for the job's ranks.
    void open(JobId job, std::uint16_t library_port);
    /// Whether any rank is connected or waiting.
    bool in_use() const { return !callers_.empty(); }
    /// The versions of the libraries of those members that are connected here.
    std::set<std::string> client_versions(const Members& members) const;

private:
    using Ticket = std::uint64_t;  ///< numbers the connections, oldest first

    struct Caller {
        std::unique_ptr<Relay> relay;
        LocalRank* rank = nullptr;
        std::string version;
        std::uint32_t earlier_programs = 0;  ///< the MPI programs that its rank had begun before
        bool began = false;
    };

    void accept(Fd socket);
    void identify(Ticket ticket, const Greeting& greeting);
    void begin(Ticket ticket);
    void remove(Ticket ticket, Relay::Side ended_by);
    bool follows_connected_program(const Caller& next) const;
    /// Connects those whose job is open. Unless `overdue`, one that follows a connected program is held.
    void admit_waiting(bool overdue = false);

    ProxyCore& core_;
    Callback on_caller_;
    std::map<JobId, std::uint16_t> open_jobs_;
    Ticket last_ticket_ = 0;
    std::map<Ticket, std::unique_ptr<Relay>> strangers_;  ///< they have not greeted yet
    std::map<Ticket, Caller> callers_;
    std::set<Ticket> waiting_;  ///< callers that are not yet connected to the library
    Timer timeout_;
    TcpListener listener_;
};

}  // namespace iolaus::pmix
