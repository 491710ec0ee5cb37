// Decides when this host runs a PMIx server, and with which libpmix. The server starts for the first rank that
// connects, and ends with the last job that has used it, after which the host hears of no other job.
#pragma once

#include "proxy/pmix/host_session.hpp"

namespace iolaus::pmix {

class OnDemandServer {
public:
    /// Opens the port for ranks. Throws Error if it cannot.
    explicit OnDemandServer(ProxyCore& core);

    std::uint16_t port() const { return listener_.port(); }
    void receive(const Envelope& envelope);
    /// Handles what the server has sent, without waiting for the loop.
    void read_pending();
    void job_ended(JobId job);

private:
    void serve(const LocalRank& rank, const std::string& version);
    void start(const std::optional<ServerLibrary>& library);
    void stop();
    void server_failed(const std::string& cause);
    void deliver(std::string message);

    ProxyCore& core_;
    PmixListener listener_;
    std::vector<std::string> host_names_;  ///< mpiexec sends them only once, so they outlive a session
    std::unique_ptr<HostSession> session_;
    std::uint64_t sessions_started_ = 0;
    RangeSet served_jobs_;
    bool uses_library_of_client_ = false;
    std::optional<Error> failure_;  ///< why the served jobs have no server
    /// Messages from other servers do not start ours, because only a client tells which libpmix all hosts use.
    std::vector<std::string> held_messages_;
    std::size_t held_bytes_ = 0;
};

}  // namespace iolaus::pmix
