#include "proxy/placement/claims.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <chrono>

namespace iolaus::placement {
namespace {

constexpr std::chrono::milliseconds longest_wait_for_turn{2000};

class AbstractName {
public:
    explicit AbstractName(const std::string& name)
        : length_(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                         name.copy(&address_.sun_path[1], sizeof address_.sun_path - 1))) {}

    bool take(const Fd& socket) const { return bind(socket.get(), generic(), length_) == 0; }
    bool reach(const Fd& socket) const { return connect(socket.get(), generic(), length_) == 0; }

private:
    const sockaddr* generic() const { return reinterpret_cast<const sockaddr*>(&address_); }

    sockaddr_un address_{.sun_family = AF_UNIX};
    socklen_t length_;
};

AbstractName name_of_cpu(const std::string& scope, std::uint32_t cpu) {
    return AbstractName(fmt::format("{}/cpu{}", scope, cpu));
}

Fd claim_socket(int type) {
    return Fd(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

}  // namespace

Claims Claims::of_this_user() {
    return Claims(fmt::format("iolaus/{}", geteuid()));
}

Fd Claims::take_turn() const {
    using std::chrono::steady_clock;
    const AbstractName name(scope_ + "/turn");
    const auto deadline = steady_clock::now() + longest_wait_for_turn;
    for (auto now = steady_clock::now(); now < deadline; now = steady_clock::now()) {
        Fd turn = claim_socket(SOCK_STREAM);
        if (name.take(turn)) return listen(turn.get(), SOMAXCONN) == 0 ? std::move(turn) : Fd();
        if (errno != EADDRINUSE) break;
        // The holder accepts nobody, so the connection breaks when it lets go. If it is not listening yet, or
        // has just gone, there is no event to wait for, and we only give it a moment.
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
        pollfd broken{.fd = name.reach(turn) ? turn.get() : -1, .events = POLLIN};
        if (poll(&broken, 1, broken.fd < 0 ? 1 : static_cast<int>(left.count())) < 0 && errno != EINTR) break;
    }
    return {};
}

RangeSet Claims::claimed_among(const RangeSet& cpus) const {
    const Fd probe = claim_socket(SOCK_DGRAM);
    RangeSet claimed;
    for (const std::uint32_t cpu : cpus.members()) {
        if (name_of_cpu(scope_, cpu).reach(probe)) claimed.add(cpu);
    }
    return claimed;
}

std::vector<Fd> Claims::claim(const RangeSet& cpus) const {
    std::vector<Fd> claims;
    for (const std::uint32_t cpu : cpus.members()) {
        Fd claim = claim_socket(SOCK_DGRAM);
        const bool is_deaf = shutdown(claim.get(), SHUT_RD) == 0;  // so that nothing can pile up in it
        if (is_deaf && name_of_cpu(scope_, cpu).take(claim)) claims.push_back(std::move(claim));
    }
    return claims;
}

}  // namespace iolaus::placement
