// One PMIx server on this host, and all that passes to and from it.
#pragma once

#include "proxy/pmix/job_description.hpp"
#include "proxy/pmix/listener.hpp"
#include "proxy/pmix/requests.hpp"
#include "proxy/pmix/server_process.hpp"
#include "tree/pmix_messages.hpp"

namespace iolaus::pmix {

class HostSession {
public:
    struct Events {
        /// libpmix has started, and has been told of the running jobs.
        Callback ready;
        /// The server has ended. The argument is a whole sentence.
        std::function<void(const std::string&)> failed;
    };

    /// Starts the server, and subscribes to mpiexec's list of jobs under this number. Throws Error.
    HostSession(ProxyCore& core, PmixListener& listener, const std::optional<ServerLibrary>& library,
                std::uint64_t subscription, Events events);

    bool library_has_started() const { return library_version_.has_value(); }
    bool is_ready() const { return library_has_started() && knows_jobs_; }
    /// Takes what mpiexec says about jobs. `host_names` are those that it has sent apart from that.
    void receive(const PmixMessage& message, const std::vector<std::string>& host_names);
    /// Takes the replies to the server's requests for names.
    void receive(const Envelope& envelope) { requests_.receive(envelope); }
    /// Passes on an encoded ToServer from another host. The session must be ready.
    void deliver(std::string_view message) { server_.send_encoded(message); }
    void read_pending() { server_.read_pending(); }
    void reap_if_exiting() { server_.reap_if_exiting(); }

private:
    void learn(const JobDirectory& directory);
    void handle(FromServer message);
    void show(const Log& log);
    bool can_form_group(const Members& members);

    ProxyCore& core_;
    PmixListener& listener_;
    std::uint64_t subscription_;
    Events events_;
    NodeNames node_names_;
    bool knows_jobs_ = false;
    std::optional<std::string> library_version_;
    RequestHandler requests_;
    ServerProcess server_;
};

}  // namespace iolaus::pmix
