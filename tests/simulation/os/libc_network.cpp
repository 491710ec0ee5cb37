// TCP over IPv4. Each host has one address, which is 10.0.0.0 plus its index.
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/socket.h>

#include <cstring>

#include "base/text.hpp"
#include "tests/simulation/os/libc.hpp"

namespace iolaus::simulation {

/// A new socket is one of these until it connects.
struct ListeningSocket final : File {
    explicit ListeningSocket(Node& its_node) : node(its_node) {}
    ~ListeningSocket() override { node.listeners.erase(port); }

    mode_t type() const override { return S_IFSOCK; }
    bool is_readable() const override { return !backlog.empty(); }

    Node& node;
    std::uint16_t port = 0;
    std::deque<std::shared_ptr<Stream>> backlog;
};

namespace {

constexpr std::uint32_t first_address = 10U << 24;

ListeningSocket* listener_at(int fd) {
    return dynamic_cast<ListeningSocket*>(file_at(fd));
}

/// A SYN that is dropped, as by a full backlog, is sent again after 1 s, then after 2 s more, and so on.
void receive_syn(Node& from, Node& to, std::uint16_t port, const std::weak_ptr<Stream>& client,
                 const std::shared_ptr<Stream>& server, Duration retry) {
    if (client.expired()) return;
    const auto listener = to.listeners.find(port);
    const bool is_refused = listener == to.listeners.end();
    if (from.is_cut_off || to.is_cut_off ||
        (!is_refused && listener->second->backlog.size() > kernel().listen_backlog)) {
        kernel().after(retry, [=, &from, &to] { receive_syn(from, to, port, client, server, 2 * retry); });
        return;
    }
    if (!is_refused) {
        listener->second->backlog.push_back(server);
        listener->second->wake_waiters();
    }
    kernel().after(kernel().costs.latency, [client, is_refused] {
        const auto stream = client.lock();
        if (!stream) return;
        stream->is_connecting = false;
        stream->connect_error = is_refused ? ECONNREFUSED : 0;
        stream->wake_waiters();
    });
}

/// The lists that the C library returns have one entry here, and its address follows it.
template <typename Entry>
struct WithAddress {
    Entry entry{};
    sockaddr_in address{.sin_family = AF_INET};
};

}  // namespace

extern "C" {

int socket(int domain, int /*type*/, int /*protocol*/) noexcept {
    if (current_process() == nullptr || domain != AF_INET) return failure(EAFNOSUPPORT);
    const Charging nobody(nullptr);
    return open_descriptor(std::make_shared<ListeningSocket>(current_process()->node));
}

/// It always chooses the port itself.
int bind(int fd, const sockaddr* /*address*/, socklen_t /*size*/) noexcept {
    ListeningSocket* listener = listener_at(fd);
    if (listener == nullptr) return failure(ENOTSOCK);
    listener->port = 40'000;
    while (!listener->node.listeners.emplace(listener->port, listener).second) ++listener->port;
    return 0;
}

int listen(int fd, int /*backlog*/) noexcept {
    return listener_at(fd) != nullptr ? 0 : failure(ENOTSOCK);
}

int getsockname(int fd, sockaddr* address, socklen_t* /*size*/) noexcept {
    if (listener_at(fd) == nullptr) return failure(ENOTSOCK);
    const sockaddr_in own{AF_INET, htons(listener_at(fd)->port)};
    std::memcpy(address, &own, sizeof own);
    return 0;
}

int accept4(int fd, sockaddr* /*address*/, socklen_t* /*size*/, int /*flags*/) {
    ListeningSocket* listener = listener_at(fd);
    if (listener == nullptr || listener->backlog.empty()) return failure(EAGAIN);
    const int accepted = open_descriptor(listener->backlog.front());
    if (accepted >= 0) listener->backlog.pop_front();
    spend(kernel().costs.connection);
    return accepted;
}

int connect(int fd, const sockaddr* address, socklen_t /*size*/) {
    if (listener_at(fd) == nullptr) return failure(ENOTSOCK);
    sockaddr_in peer{};
    std::memcpy(&peer, address, sizeof peer);
    const std::uint32_t index = ntohl(peer.sin_addr.s_addr) - first_address;
    if (index >= kernel().node_count()) return failure(EHOSTUNREACH);

    const Charging nobody(nullptr);
    Node& from = current_process()->node;
    Node& to = kernel().node(index);
    const Stream::Ends ends = Stream::connection(from, to);
    ends.first->is_connecting = true;
    current_process()->files[fd] = ends.first;
    kernel().after(kernel().costs.latency,
                   [&from, &to, port = ntohs(peer.sin_port), client = std::weak_ptr(ends.first),
                    server = ends.second] { receive_syn(from, to, port, client, server, 1s); });
    return failure(EINPROGRESS);
}

int shutdown(int fd, int /*how*/) noexcept {
    if (stream_at(fd) == nullptr) return failure(ENOTSOCK);
    stream_at(fd)->shut_down_writing();
    return 0;
}

int setsockopt(int /*fd*/, int /*level*/, int /*name*/, const void* /*value*/, socklen_t /*size*/) noexcept {
    return 0;
}

int getsockopt(int fd, int /*level*/, int name, void* value, socklen_t* /*size*/) noexcept {
    if (stream_at(fd) == nullptr || name != SO_ERROR) return failure(ENOPROTOOPT);
    *static_cast<int*>(value) = stream_at(fd)->connect_error;
    return 0;
}

int getifaddrs(ifaddrs** first) noexcept {
    if (current_process() == nullptr) return failure(ESRCH);
    auto* found = new WithAddress<ifaddrs>;
    found->address.sin_addr.s_addr = htonl(first_address + current_process()->node.index);
    found->entry.ifa_name = const_cast<char*>("eth0");
    found->entry.ifa_flags = IFF_UP;
    found->entry.ifa_addr = reinterpret_cast<sockaddr*>(&found->address);
    *first = &found->entry;
    return 0;
}

void freeifaddrs(ifaddrs* first) noexcept {
    delete reinterpret_cast<WithAddress<ifaddrs>*>(first);
}

/// It knows only numeric addresses.
int getaddrinfo(const char* name, const char* port, const addrinfo* /*hints*/, addrinfo** first) {
    auto found = std::make_unique<WithAddress<addrinfo>>();
    if (inet_pton(AF_INET, name, &found->address.sin_addr) != 1) return EAI_NONAME;
    found->address.sin_port = htons(parse_number<std::uint16_t>(port).value_or(0));
    found->entry.ai_family = AF_INET;
    found->entry.ai_addr = reinterpret_cast<sockaddr*>(&found->address);
    found->entry.ai_addrlen = sizeof found->address;
    *first = &found.release()->entry;
    return 0;
}

void freeaddrinfo(addrinfo* first) noexcept {
    delete reinterpret_cast<WithAddress<addrinfo>*>(first);
}

}  // extern "C"
}  // namespace iolaus::simulation
