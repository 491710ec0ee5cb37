#include "base/tcp.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

template <typename Value>
void set_socket_option(const Fd& socket, int level, int name, const Value& value) {
    if (setsockopt(socket.get(), level, name, &value, sizeof value) != 0) fail_errno("cannot set up a socket");
}

}  // namespace

Fd listen_at(const void* address, std::size_t size) {
    const auto* const generic = static_cast<const sockaddr*>(address);
    Fd listener(socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!listener) return listener;
    set_socket_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    set_socket_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);  // connections inherit it
    if (generic->sa_family == AF_INET6) set_socket_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(listener.get(), generic, static_cast<socklen_t>(size)) != 0) return {};
    if (listen(listener.get(), SOMAXCONN) != 0) return {};
    return listener;
}

Fd listen_tcp(ListenOn addresses, std::uint16_t port) {
    if (addresses == ListenOn::all_addresses) {
        const sockaddr_in6 any{.sin6_family = AF_INET6, .sin6_port = htons(port)};
        if (Fd both_families = listen_at(&any, sizeof any)) return both_families;
    }
    const in_addr address{htonl(addresses == ListenOn::loopback ? INADDR_LOOPBACK : INADDR_ANY)};
    const sockaddr_in chosen{AF_INET, htons(port), address};
    Fd listener = listen_at(&chosen, sizeof chosen);
    if (!listener) fail_errno("cannot listen on TCP port {}", port);
    return listener;
}

std::uint16_t port_of(const Fd& socket) {
    sockaddr_in6 address{};  // both families keep the port at one offset
    socklen_t length = sizeof address;
    if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &length) != 0) {
        fail_errno("cannot learn a socket's port");
    }
    return ntohs(address.sin6_port);
}

Fd connect_tcp(const std::string& host, std::uint16_t port, std::chrono::seconds timeout) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (const int code = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first); code != 0) {
        throw Error(gai_strerror(code));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(first, freeaddrinfo);
    int cause = 0;
    for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
        Fd connection(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        if (connection) {
            set_socket_option(connection, IPPROTO_TCP, TCP_NODELAY, 1);
            set_socket_option(connection, SOL_SOCKET, SO_SNDTIMEO, timeval{.tv_sec = timeout.count()});
            set_socket_option(connection, SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = timeout.count()});
            if (connect(connection.get(), address->ai_addr, address->ai_addrlen) == 0) return connection;
        }
        cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    }
    throw Error(error_text(cause));
}

bool is_from_this_user(const Fd& connection) {
    sockaddr_in ours{};
    sockaddr_in theirs{};
    socklen_t length = sizeof ours;
    if (getsockname(connection.get(), reinterpret_cast<sockaddr*>(&ours), &length) != 0 ||
        getpeername(connection.get(), reinterpret_cast<sockaddr*>(&theirs), &length) != 0) {
        return false;
    }
    // TCP has no SO_PEERCRED, but the kernel's table lists the peer's socket with its owner.
    const std::string ends = fmt::format(" {:08X}:{:04X} {:08X}:{:04X} 01 ", theirs.sin_addr.s_addr,
                                         ntohs(theirs.sin_port), ours.sin_addr.s_addr, ntohs(ours.sin_port));
    const std::string table = read_file("/proc/self/net/tcp", 64 << 20).value_or("");
    const std::size_t row = table.find(ends);
    if (row == table.npos) return false;
    constexpr std::size_t owner_column = 6;
    const auto columns = split_words(std::string_view(table).substr(row, table.find('\n', row) - row));
    return columns.size() > owner_column && parse_number<uid_t>(columns[owner_column]) == geteuid();
}

}  // namespace iolaus
