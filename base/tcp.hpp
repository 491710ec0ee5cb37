// Opening TCP sockets, and finding out whose they are.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/fd.hpp"

namespace iolaus {

/// Returns a non-blocking socket that listens at an IPv4 or IPv6 sockaddr. On failure it is empty, and errno is
/// set. An IPv6 socket accepts IPv4 connections too.
Fd listen_at(const void* address, std::size_t size);
std::uint16_t port_of(const Fd& socket);

enum class ListenOn : std::uint8_t { loopback, all_addresses };

/// Returns a non-blocking socket. Port 0 means any free port. Throws Error.
Fd listen_tcp(ListenOn addresses, std::uint16_t port);

/// Blocks, but no call on the socket takes longer than `timeout`. Throws Error with just the cause.
Fd connect_tcp(const std::string& host, std::uint16_t port, std::chrono::seconds timeout);

/// Whether the other end of a connection over IPv4 loopback belongs to our own user.
bool is_from_this_user(const Fd& connection);

}  // namespace iolaus
