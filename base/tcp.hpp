// TCP sockets: listening on the loop, and connecting off it.
#pragma once

#include <cstdint>
#include <string>

#include "base/event_loop.hpp"
#include "base/fd.hpp"

namespace iolaus {

/// Returns a non-blocking socket that listens at an IPv4 or IPv6 sockaddr. On failure it is empty, and errno is
/// set. An IPv6 socket accepts IPv4 connections too.
Fd listen_at(const void* address, std::size_t size);
std::uint16_t port_of(const Fd& socket);

enum class ListenOn : std::uint8_t { loopback, all_addresses };

/// Returns a non-blocking socket. Port 0 means any free port. Throws Error.
Fd listen_tcp(ListenOn addresses, std::uint16_t port);

class TcpListener {
public:
    /// Port 0 is any that is free. Throws Error.
    TcpListener(EventLoop& loop, ListenOn addresses, std::uint16_t port, std::function<void(Fd)> on_connection);
    /// Takes over a non-blocking socket that listens already.
    TcpListener(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection);

    int fd() const { return socket_.get(); }
    std::uint16_t port() const { return port_of(socket_); }

    /// Called before each retry while a client waits and this process has reached its limit of open files.
    Callback on_no_descriptor;

private:
    void accept_one();

    Fd socket_;
    std::function<void(Fd)> on_connection_;
    Watch readable_;
    Timer resume_;
};

/// Blocks, but no call on the socket takes longer than `timeout`. Throws Error with just the cause.
Fd connect_tcp(const std::string& host, std::uint16_t port, std::chrono::seconds timeout);

/// Whether the other end of a connection over IPv4 loopback belongs to our own user.
bool is_from_this_user(const Fd& connection);

}  // namespace iolaus
