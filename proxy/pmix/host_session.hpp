// PMIx on this host from the moment that it is needed: the server, and all that passes to and from it.
#pragma once

#include "proxy/pmix/job_description.hpp"
#include "proxy/pmix/listener.hpp"
#include "proxy/pmix/requests.hpp"
#include "proxy/pmix/server_process.hpp"
#include "tree/pmix_messages.hpp"

namespace iolaus::pmix {

class HostSession {
public:
    /// Starts the server. Throws Error where that fails.
    HostSession(ProxyCore& core, PmixListener& listener, const std::optional<std::string>& library);

    void learn(const JobDirectory& directory);
    void forget(JobId job) { server_.send(ForgetJob{job}); }
    /// An encoded ToServer. It is kept until the server knows the jobs that it may name.
    void deliver(std::string message);
    void receive(const Envelope& envelope) { requests_.receive(envelope); }
    void read_pending() { server_.read_pending(); }
    /// Fails the job where a rank needs a server that has died.
    void check_alive();

private:
    void server_ended(const std::string& cause);
    void handle(FromServer message);
    void show(const Log& log);
    bool can_form_group(const Members& members);

    ProxyCore& core_;
    PmixListener& listener_;
    NodeNames node_names_;
    bool knows_jobs_ = false;
    std::vector<std::string> early_messages_;
    Listening library_;
    std::optional<std::string> server_failure_;  ///< set once it has ended
    RequestHandler requests_;
    ServerProcess server_;
};

}  // namespace iolaus::pmix
