#include "tree/pool/socket.hpp"

#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "tree/control/address.hpp"

namespace iolaus::pool {
namespace {

using control::abstract_socket;

constexpr const char* name_prefix = "iolaus-pool/";
constexpr std::size_t length_bytes = 4;
constexpr std::size_t longest_message = 64 << 20;
constexpr std::string_view version = IOLAUS_VERSION " ";

std::string with_length(const std::string& message) {
    std::string framed;
    for (std::size_t byte = length_bytes; byte-- > 0;)
        framed += static_cast<char>(message.size() >> (8 * byte));
    return framed + message;
}

std::size_t length_of_first(const std::string& input) {
    std::size_t length = 0;
    for (std::size_t byte = 0; byte < length_bytes; ++byte)
        length = length << 8 | static_cast<unsigned char>(input[byte]);
    if (length > longest_message) wire::malformed();
    return length;
}

std::optional<std::string> take_message(std::string& input) {
    if (input.size() < length_bytes) return std::nullopt;
    const std::size_t length = length_of_first(input);
    if (input.size() - length_bytes < length) return std::nullopt;
    std::string message = input.substr(length_bytes, length);
    input.erase(0, length_bytes + length);
    return message;
}

}  // namespace

Fd listen_for_clients(const std::string& token) {
    Fd listener = abstract_socket(name_prefix + token, SOCK_NONBLOCK, ::bind);
    if (!listener && errno == EADDRINUSE) {
        const Fd other = abstract_socket(name_prefix + token, SOCK_NONBLOCK, ::connect);
        if (other && is_own_user(other)) return {};
        fail("another user has taken the name of the pool's socket; start the pool again");
    }
    if (!listener || listen(listener.get(), SOMAXCONN) != 0) fail_errno("cannot open the pool's socket");
    return listener;
}

Fd connect_to_pool(const std::string& token) {
    Fd socket = abstract_socket(name_prefix + token, 0, ::connect);
    if (!socket && errno == ECONNREFUSED) {
        fail("the pool that {0} names has ended, or {1} is not one of its hosts; unset {0} to run without it",
             pool_variable, this_host_name());
    }
    if (!socket) fail_errno("cannot reach the pool");
    if (!is_own_user(socket))
        fail("the pool that {0} names is another user's; unset {0} to run without it", pool_variable);
    return socket;
}

Fd bind_name(const std::string& name) {
    return abstract_socket(name, 0, ::bind);
}

bool is_own_user(const Fd& socket) {
    const auto peer = control::peer_of(socket);
    return peer && peer->uid == geteuid();
}

std::string frame(const Request& request) {
    return with_length(std::string(version) + wire::encode(request));
}

std::string frame(const Reply& reply) {
    return with_length(wire::encode(reply));
}

std::optional<Request> take_request(std::string& input) {
    const auto message = take_message(input);
    if (!message) return std::nullopt;
    if (!message->starts_with(version))
        fail("the pool runs under Iolaus {}; use the mpiexec of that version", IOLAUS_VERSION);
    return wire::decode<Request>(std::string_view(*message).substr(version.size()));
}

std::optional<Reply> take_reply(std::string& input) {
    const auto message = take_message(input);
    return message ? std::optional(wire::decode<Reply>(*message)) : std::nullopt;
}

std::optional<Reply> await_reply(const Fd& socket) {
    std::string input;
    const auto fill_to = [&](std::size_t size) {
        while (input.size() < size && read_more(socket, input, size - input.size())) {
        }
        return input.size() == size;
    };
    const bool is_whole = fill_to(length_bytes) && fill_to(length_bytes + length_of_first(input));
    return is_whole ? take_reply(input) : std::nullopt;
}

bool read_more(const Fd& socket, std::string& input, std::size_t most) {
    std::array<char, 64 << 10> block;
    const ssize_t count =
        uninterrupted([&] { return read(socket.get(), block.data(), std::min(most, block.size())); });
    if (count > 0) input.append(block.data(), static_cast<std::size_t>(count));
    return count > 0 || (count < 0 && errno == EAGAIN);
}

}  // namespace iolaus::pool
