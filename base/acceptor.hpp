// Accepting connections on the loop, from a stream socket of any family.
#pragma once

#include "base/event_loop.hpp"
#include "base/fd.hpp"

namespace iolaus {

class Acceptor {
public:
    /// Takes over a non-blocking socket that already listens.
    Acceptor(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection);

    const Fd& socket() const { return socket_; }

    /// Called before each retry while a client waits and this process has reached its limit of open files.
    Callback on_no_descriptor;

private:
    void accept_one();

    Fd socket_;
    std::function<void(Fd)> on_connection_;
    Watch readable_;
    Timer resume_;
};

}  // namespace iolaus
