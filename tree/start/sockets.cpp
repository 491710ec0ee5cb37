#include "tree/start/sockets.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/tcp.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

constexpr std::size_t most_addresses = 32;
constexpr std::size_t longest_line = 4096;

/// An address of this host, of either family.
struct OwnAddress {
    union {
        sockaddr any;
        sockaddr_in v4;
        sockaddr_in6 v6{};
    };
    bool is_loopback = false;

    bool is_v6() const { return any.sa_family == AF_INET6; }
    socklen_t size() const { return is_v6() ? sizeof v6 : sizeof v4; }
    in_port_t& port() { return is_v6() ? v6.sin6_port : v4.sin_port; }

    std::string text() const {
        std::array<char, INET6_ADDRSTRLEN> letters{};
        const void* number = is_v6() ? static_cast<const void*>(&v6.sin6_addr) : &v4.sin_addr;
        inet_ntop(any.sa_family, number, letters.data(), letters.size());
        return letters.data();
    }
};

std::optional<OwnAddress> usable_address(const ifaddrs& entry) {
    if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0) return std::nullopt;
    OwnAddress address;
    address.is_loopback = (entry.ifa_flags & IFF_LOOPBACK) != 0;
    address.any.sa_family = entry.ifa_addr->sa_family;
    if (address.any.sa_family != AF_INET && !address.is_v6()) return std::nullopt;
    std::memcpy(&address.v6, entry.ifa_addr, address.size());
    if (address.is_v6() && IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr)) return std::nullopt;
    return address;
}

/// IPv4 before IPv6, and loopback last. There is at least one.
std::vector<OwnAddress> own_addresses(const std::string& interface) {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) fail_errno("cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    std::vector<OwnAddress> addresses;
    std::vector<std::string> others;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        const auto address = usable_address(*entry);
        if (!address) continue;
        if (interface.empty() || interface == entry->ifa_name) {
            addresses.push_back(*address);
        } else if (std::find(others.begin(), others.end(), entry->ifa_name) == others.end()) {
            others.emplace_back(entry->ifa_name);
        }
    }
    if (addresses.empty() && others.empty()) fail("no network interface is up");
    if (addresses.empty()) fail("-iface {} has no address; try one of {}", interface, join(others, ", "));
    std::stable_sort(addresses.begin(), addresses.end(), [](const OwnAddress& one, const OwnAddress& other) {
        return std::pair(one.is_loopback, one.is_v6()) < std::pair(other.is_loopback, other.is_v6());
    });
    addresses.resize(std::min(addresses.size(), most_addresses));
    return addresses;
}

/// Stands for all of `addresses`: an IPv6 socket also accepts IPv4 connections.
OwnAddress wildcard_for(const std::vector<OwnAddress>& addresses) {
    const bool any_v6 = std::any_of(addresses.begin(), addresses.end(), std::mem_fn(&OwnAddress::is_v6));
    OwnAddress wildcard;
    wildcard.any.sa_family = any_v6 ? AF_INET6 : AF_INET;
    return wildcard;
}

}  // namespace

std::string Endpoint::text() const {
    return fmt::format("{}/{}", join(addresses, ","), port);
}

void Endpoint::prefer(const std::string& address) {
    std::erase(addresses, address);
    addresses.insert(addresses.begin(), address);
}

Endpoint Endpoint::parse(std::string_view text) {
    const auto halves = split(text, '/');
    const auto port = parse_number<std::uint16_t>(halves.back());
    if (halves.size() != 2 || !port) fail("'{}' is not of the form ADDRESS,.../PORT", text);
    const auto addresses = split(halves.front(), ',');
    return {.addresses = {addresses.begin(), addresses.end()}, .port = *port};
}

Listener listen_for_proxies(std::uint16_t lowest_port, std::uint16_t highest_port,
                            const std::string& interface) {
    std::vector<OwnAddress> offered = own_addresses(interface);
    if (!interface.empty()) offered.resize(1);
    OwnAddress bound = interface.empty() ? wildcard_for(offered) : offered.front();
    for (unsigned port = lowest_port; port <= std::max(lowest_port, highest_port); ++port) {
        if (port == 0 && highest_port != 0) continue;
        bound.port() = htons(static_cast<std::uint16_t>(port));
        Listener listener{.socket = listen_at(&bound.any, bound.size())};
        if (!listener.socket && (errno == EADDRINUSE || errno == EACCES)) continue;
        if (!listener.socket) fail_errno("cannot listen at {}", bound.text());
        listener.endpoint.port = port_of(listener.socket);
        for (const OwnAddress& address : offered) listener.endpoint.addresses.push_back(address.text());
        return listener;
    }
    if (highest_port == 0) fail("no TCP port is free");
    fail("no TCP port from {} to {} is free; widen MPIEXEC_PORT_RANGE", lowest_port, highest_port);
}

LineSocket::LineSocket(Fd socket) : socket_(std::move(socket)) {
    const int on = 1;
    setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // without it, we are only slower
}

void LineSocket::encrypt(std::unique_ptr<Cipher> cipher) {
    cipher_ = std::move(cipher);
    add_input(std::exchange(input_, {}));
}

void LineSocket::send(std::string_view line) const {
    std::string text = std::string(line) + '\n';
    if (cipher_) cipher_->encrypt(std::exchange(text, {}), text);
    if (::send(fd(), text.data(), text.size(), MSG_NOSIGNAL) != static_cast<ssize_t>(text.size())) {
        shutdown(fd(), SHUT_RDWR);
    }
}

bool LineSocket::receive() {
    if (input_.size() >= longest_line) return false;
    std::array<char, longest_line> block;
    const ssize_t count = recv(fd(), block.data(), block.size(), 0);
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    return add_input({block.data(), static_cast<std::size_t>(count)});
}

bool LineSocket::add_input(std::string_view bytes) try {
    const auto append = [this](std::string_view text) { input_ += text; };
    cipher_ ? cipher_->decrypt(bytes, append) : append(bytes);
    return true;
} catch (const Error& error) {
    trace("dropped a proxy: {}", error.what());
    shutdown(fd(), SHUT_RDWR);
    return false;
}

std::optional<std::string> LineSocket::take_line() {
    const std::size_t end = input_.find('\n');
    if (end == std::string::npos) return std::nullopt;
    std::string line = input_.substr(0, end);
    input_.erase(0, end + 1);
    return line;
}

Channel LineSocket::into_channel() {
    Fd output = duplicate(fd());
    return {.input = std::move(socket_),
            .output = std::move(output),
            .already_read = std::move(input_),
            .cipher = std::move(cipher_)};
}

}  // namespace iolaus::start
