// mpiexec's end of the control protocol. Requests come from its own control socket and from its proxies'.
#pragma once

#include "launcher/insight/control.hpp"
#include "launcher/service.hpp"
#include "tree/control/server.hpp"

namespace iolaus::insight {

class ControlServer {
public:
    /// To be called once, at any later time. It does nothing if the client has gone.
    using Respond = std::function<void(const ControlReply&)>;
    /// Gets the line after the version. Throwing Error sends a Refusal.
    using OnRequest = std::function<void(std::string_view request, const Respond&)>;

    ControlServer(LauncherCore& core, OnRequest on_request,
                  control::LaunchId launch = control::LaunchId::of_this_process());

    /// Has the proxies that joined since the last call open their control sockets.
    void extend_to_new_hosts();
    /// Serves a request that a proxy has forwarded, and ignores all other envelopes.
    void receive(const Envelope& envelope);

private:
    void serve(std::string_view line, const Respond& respond);

    LauncherCore& core_;
    OnRequest on_request_;
    control::LaunchId launch_;
    control::Server server_;
    RangeSet listening_hosts_ = {root_host};
};

}  // namespace iolaus::insight
