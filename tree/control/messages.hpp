// How a proxy passes the iolaus command's requests to mpiexec. It does not interpret them.
#pragma once

#include "base/bounded_server.hpp"
#include "tree/control/address.hpp"
#include "tree/envelope.hpp"

namespace iolaus::control {

/// From mpiexec, before the host's first rank starts: open a control socket.
struct Listen {
    LaunchId launch;
    IOLAUS_FIELDS(launch)
};

struct ForwardedRequest {
    ClientId client = 0;
    std::string line;
    IOLAUS_FIELDS(client, line)
};

struct ForwardedReply {
    ClientId client = 0;
    std::string bytes;
    IOLAUS_FIELDS(client, bytes)
};

using Message = std::variant<Listen, ForwardedRequest, ForwardedReply>;

}  // namespace iolaus::control

template <>
inline constexpr std::optional<iolaus::Topic> iolaus::topic_of<iolaus::control::Message> =
    iolaus::Topic::control;
