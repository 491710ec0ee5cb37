// The child's side: how a new proxy reaches its parent.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tree/start/connect_back.hpp"
#include "tree/start/marker.hpp"
#include "tree/start/starter.hpp"
#include "tree/start/tcp_offer.hpp"

namespace iolaus {
namespace start {
namespace {

/// A parent answers at once unless it is suspended; this only ends a proxy whose host was cut off just now.
constexpr int parent_marker_wait_ms = 60'000;

Channel inherited_channel(const std::string& number) {
    Fd socket(parse_number<int>(number).value_or(-1));
    if (fcntl(socket.get(), F_SETFD, FD_CLOEXEC) != 0) fail_errno("cannot use descriptor {}", number);
    set_nonblocking(socket);
    Fd output = duplicate(socket.get());
    return {.input = std::move(socket), .output = std::move(output)};
}

/// Returns what preceded the marker, and what followed it.
std::pair<std::string, std::string> read_to_parent_marker(const Fd& input) {
    constexpr std::size_t longest_preamble = 4096;
    std::array<char, 256> block;
    std::string preamble;
    while (true) {
        pollfd readable{.fd = input.get(), .events = POLLIN};
        if (uninterrupted([&] { return poll(&readable, 1, parent_marker_wait_ms); }) <= 0) {
            fail("the parent proxy does not answer");
        }
        const ssize_t count = read(input.get(), block.data(), block.size());
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
        if (count <= 0) fail("standard input ended before the parent proxy spoke");
        const std::string_view text(block.data(), static_cast<std::size_t>(count));
        const std::size_t at = text.find(parent_marker);
        if (preamble.size() < longest_preamble) preamble += text.substr(0, at);
        if (at != text.npos) return {std::move(preamble), std::string(text.substr(at + 1))};
    }
}

Channel stdio_channel() {
    if (isatty(STDIN_FILENO) != 0) fail("--stdio needs pipes, and this is a terminal");
    Channel channel{.input = duplicate(STDIN_FILENO), .output = duplicate(STDOUT_FILENO)};
    if (const int error = write_all(channel.output.get(), std::string(child_version).append(child_marker))) {
        fail("cannot write to the parent proxy: {}", error_text(error));
    }
    auto [preamble, already_read] = read_to_parent_marker(channel.input);
    channel.already_read = std::move(already_read);
    set_nonblocking(channel.input);
    set_nonblocking(channel.output);
    return take_tcp_offer(preamble, std::move(channel));
}

ParentConnection open_parent_connection(const std::vector<std::string>& arguments) {
    if (arguments.size() == 1 && arguments[0] == "--stdio") return {.parent = stdio_channel()};
    if (arguments.size() == 2 && arguments[0] == "--channel")
        return {.parent = inherited_channel(arguments[1])};
    if (!arguments.empty() && arguments[0] == "--call") return connect_back(arguments);
    fail("this program is started by mpiexec; see iolaus-proxy(1)");
}

}  // namespace
}  // namespace start

ParentConnection join_parent(const std::vector<std::string>& arguments) {
    ParentConnection connection = start::open_parent_connection(arguments);
    give_up_stdin_and_stdout();
    return connection;
}

}  // namespace iolaus
