// mpiexec's end of the control protocol. It costs nothing until somebody connects.
#pragma once

#include "launcher/insight/control.hpp"
#include "tree/control/server.hpp"

namespace iolaus::insight {

class ControlServer {
public:
    /// To be called once, at any later time. It does nothing if the client has gone.
    using Respond = std::function<void(const ControlReply&)>;
    /// Gets the line after the version. Throwing Error sends a Refusal.
    using OnRequest = std::function<void(std::string_view request, const Respond&)>;

    ControlServer(EventLoop& loop, OnRequest on_request);

private:
    void serve(std::string_view line, const Respond& respond);

    OnRequest on_request_;
    control::LaunchId launch_ = control::LaunchId::of_this_process();
    control::Server server_;
};

}  // namespace iolaus::insight
