// The socket through which clients reach a pool. It has the same name on each of the pool's hosts.
//
// It is an abstract Unix socket, so it needs no file and no port. Anybody can connect to such a socket or take
// its name, so each end checks the other's user. A message is its length in four bytes, and then its encoding.
#pragma once

#include "base/fd.hpp"
#include "tree/pool/requests.hpp"

namespace iolaus::pool {

/// Its value is "TOKEN", or "TOKEN:LEASE" in a rank or task.
constexpr const char* pool_variable = "IOLAUS_POOL";

/// Returns a non-blocking socket, or an empty one if another proxy of ours listens on this machine already.
/// Throws Error.
Fd listen_for_clients(const std::string& token);
/// Returns a blocking socket. Throws Error.
Fd connect_to_pool(const std::string& token);
/// Holds an abstract name, and takes no connections. The socket is empty if the name is taken.
Fd bind_name(const std::string& name);
bool is_own_user(const Fd& socket);

std::string frame(const Request& request);
std::string frame(const Reply& reply);
// These remove the first message from `input`, if all of it has come. They throw Error.
std::optional<Request> take_request(std::string& input);
std::optional<Reply> take_reply(std::string& input);

/// Blocks, and reads nothing beyond the reply. Returns nothing at end of file. Throws Error.
std::optional<Reply> await_reply(const Fd& socket);
/// Appends what one call can read. Returns false at end of file, or after an error.
bool read_more(const Fd& socket, std::string& input, std::size_t most = SIZE_MAX);

}  // namespace iolaus::pool
