// TCP sockets: listening on the loop, and connecting off it.
#pragma once

#include <cstdint>
#include <string>

#include "base/event_loop.hpp"
#include "base/fd.hpp"

namespace iolaus {

enum class ListenOn : std::uint8_t { loopback, all_addresses };

class TcpListener {
public:
    /// Port 0 is any that is free. Throws Error.
    TcpListener(EventLoop& loop, ListenOn addresses, std::uint16_t port, std::function<void(Fd)> on_connection);
    /// Takes over a non-blocking socket that listens already.
    TcpListener(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection);

    std::uint16_t port() const;

private:
    void accept_one();

    Fd socket_;
    std::function<void(Fd)> on_connection_;
    Watch readable_;
    Timer resume_;
};

/// Blocks, but no call on the socket takes longer than `patience`. Throws Error with the bare cause.
Fd connect_tcp(const std::string& host, std::uint16_t port, std::chrono::seconds patience);

/// Whether the other end of a connection over IPv4 loopback belongs to our own user.
bool is_from_this_user(const Fd& connection);

}  // namespace iolaus
