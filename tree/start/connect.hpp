// The connecting side of TCP. It blocks, as a proxy has nothing else to do until it has a parent.
#pragma once

#include "tree/start/handshake.hpp"
#include "tree/start/sockets.hpp"

namespace iolaus::start {

struct ConnectRequest {
    Endpoint endpoint;
    Credentials credentials;
    std::string identity;
    Duration timeout{};
    std::optional<Duration> connect_timeout;  ///< of one attempt, until its TCP connection is accepted
    std::uint32_t attempts = 1;  ///< at each address
    int abort_on_close = -1;  ///< a connection whose end means that the job is over
};

/// Tries the addresses in parallel, and keeps the first whose listener knows the secret. Throws Error.
LineSocket connect_to_listener(const ConnectRequest& request);

/// Nothing where the connection ends or the time runs out.
std::optional<std::string> await_line(LineSocket& socket, Duration timeout);

}  // namespace iolaus::start
