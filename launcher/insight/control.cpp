#include "launcher/insight/control.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include "base/text.hpp"

namespace iolaus::insight {
namespace {

std::string control_name_prefix() {
    return fmt::format("iolaus/{}/", geteuid());
}

/// A new socket, on which bind or connect has been called with an abstract name.
Fd abstract_socket(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (fd && attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) fd.reset();
    return fd;
}

}  // namespace

ControlAddress ControlAddress::for_this_process() {
    const int pid = getpid();
    return {.pid = pid, .name = fmt::format("{}{}/{}", control_name_prefix(), pid, random_token(6))};
}

std::vector<ControlAddress> ControlAddress::find_all(std::string_view socket_table) {
    constexpr std::string_view listening = "00010000";  // the flag __SO_ACCEPTCON
    const std::string prefix = "@" + control_name_prefix();
    std::vector<ControlAddress> found;
    for (const std::string_view line : split(socket_table, '\n')) {
        if (line.find(prefix) == line.npos) continue;
        const auto fields = split_words(line);  // number, references, protocol, flags, type, state, inode, name
        if (fields.size() != 8 || fields[3] != listening || !fields[7].starts_with(prefix)) continue;
        if (const auto pid = parse_number<int>(split(fields[7], '/')[2])) {
            found.push_back({.pid = *pid, .name = std::string(fields[7].substr(1))});
        }
    }
    // The table is read in pieces while it changes, and so may repeat a line.
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
}

Fd ControlAddress::listen() const {
    constexpr int backlog = 128;
    Fd fd = abstract_socket(name, ::bind);
    if (fd && ::listen(fd.get(), backlog) != 0) fd.reset();
    return fd;
}

Fd ControlAddress::connect() const {
    return abstract_socket(name, ::connect);
}

bool peer_is_same_user(const Fd& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

}  // namespace iolaus::insight
