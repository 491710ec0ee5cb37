#include "tree/start/connect.hpp"

#include <netdb.h>
#include <poll.h>

#include <algorithm>
#include <climits>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

/// An address that drops packets delays the next by only this much.
constexpr Duration head_start = std::chrono::milliseconds(100);
constexpr Duration retry_step = std::chrono::milliseconds(50);
constexpr Duration longest_retry_delay = std::chrono::seconds(1);

int milliseconds_until(Clock::time_point time) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(time - Clock::now()).count();
    return static_cast<int>(std::clamp<std::int64_t>(left, 0, INT_MAX));
}

/// The attempts to reach the listener at one address.
class AddressAttempt {
public:
    AddressAttempt(const ConnectRequest& request, std::string address, Clock::time_point first_attempt)
        : request_(request), address_(std::move(address)), next_attempt_(first_attempt) {}

    bool is_exhausted() const { return !socket_ && failures_ >= request_.attempts; }
    /// The time of its next attempt, or at which this one is given up.
    Clock::time_point due() const {
        if (socket_ && !handshake_ && request_.connect_timeout)
            return attempted_at_ + *request_.connect_timeout;
        return socket_ || is_exhausted() ? Clock::time_point::max() : next_attempt_;
    }
    pollfd awaited() const {
        return {.fd = socket_ ? socket_->fd() : -1,
                .events = static_cast<short>(handshake_ ? POLLIN : POLLOUT)};
    }
    std::string account() const { return fmt::format("{}: {}", address_, last_error_); }

    /// Returns the socket once both sides are authenticated.
    std::optional<LineSocket> advance(bool is_ready, Clock::time_point polled_at) {
        if (is_ready && !handshake_) {
            open();
        } else if (is_ready) {
            if (prove()) return std::move(socket_);
        } else if (due() <= polled_at) {
            socket_ ? failed("no answer") : connect();
        }
        return std::nullopt;
    }

private:
    void connect() {
        const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
        addrinfo* found = nullptr;
        const std::string port = std::to_string(request_.endpoint.port);
        if (const int error = getaddrinfo(address_.c_str(), port.c_str(), &wanted, &found)) {
            return failed(gai_strerror(error));
        }
        const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
        Fd fd(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (!fd || (::connect(fd.get(), found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS)) {
            return failed(error_text(errno));
        }
        socket_.emplace(std::move(fd));
        attempted_at_ = Clock::now();
    }

    void open() {
        int error = 0;
        socklen_t size = sizeof error;
        if (getsockopt(socket_->fd(), SOL_SOCKET, SO_ERROR, &error, &size) != 0) error = errno;
        if (error != 0) return failed(error_text(error));
        socket_->send(handshake_.emplace(request_.credentials).opening());
    }

    bool prove() {
        const bool is_open = socket_->receive();
        const auto challenge = socket_->take_line();
        if (!challenge && is_open) return false;
        const auto answer = challenge ? handshake_->answer(*challenge, request_.identity) : std::nullopt;
        if (answer) {
            socket_->send(*answer);
            if (const auto welcome = await_line(*socket_, request_.timeout)) {
                socket_->encrypt(handshake_->finish(*welcome));
                return true;
            }
        }
        const bool has_another_secret = challenge && !answer;
        failed(has_another_secret ? "the listener has another secret" : "the connection was closed");
        if (has_another_secret) failures_ = request_.attempts;
        return false;
    }

    void failed(std::string cause) {
        last_error_ = std::move(cause);
        socket_.reset();
        handshake_.reset();
        next_attempt_ = Clock::now() + std::min<Duration>(retry_step * ++failures_, longest_retry_delay);
    }

    const ConnectRequest& request_;
    std::string address_;
    Clock::time_point next_attempt_;
    Clock::time_point attempted_at_;
    std::uint32_t failures_ = 0;
    std::string last_error_ = "no answer";
    std::optional<LineSocket> socket_;
    std::optional<ClientHandshake> handshake_;
};

/// The result has an entry for each address, and then one for `abort_on_close`.
std::vector<pollfd> await_progress(const std::vector<AddressAttempt>& routes, int abort_on_close,
                                   Clock::time_point deadline) {
    std::vector<pollfd> awaited;
    for (const AddressAttempt& route : routes) {
        awaited.push_back(route.awaited());
        deadline = std::min(deadline, route.due());
    }
    awaited.push_back({.fd = abort_on_close, .events = POLLIN});
    if (uninterrupted([&] { return poll(awaited.data(), awaited.size(), milliseconds_until(deadline)); }) < 0) {
        fail_errno("cannot wait for a connection");
    }
    return awaited;
}

}  // namespace

LineSocket connect_to_listener(const ConnectRequest& request) {
    const Clock::time_point deadline = Clock::now() + request.timeout;
    std::vector<AddressAttempt> routes;
    for (const std::string& address : request.endpoint.addresses) {
        routes.emplace_back(request, address, Clock::now() + head_start * static_cast<int>(routes.size()));
    }
    while (Clock::now() < deadline &&
           !std::all_of(routes.begin(), routes.end(), std::mem_fn(&AddressAttempt::is_exhausted))) {
        // An attempt times out only if a poll that began after its deadline found nothing, however late we run.
        const Clock::time_point polled_at = Clock::now();
        const std::vector<pollfd> ready = await_progress(routes, request.abort_on_close, deadline);
        if (ready.back().revents != 0) fail("the job ended before this proxy joined it");
        for (std::size_t i = 0; i < routes.size(); ++i) {
            if (auto socket = routes[i].advance(ready[i].revents != 0, polled_at)) return std::move(*socket);
        }
    }
    std::vector<std::string> accounts;
    std::transform(routes.begin(), routes.end(), std::back_inserter(accounts),
                   std::mem_fn(&AddressAttempt::account));
    fail("cannot connect to port {} ({}); see -iface and MPIEXEC_PORT_RANGE", request.endpoint.port,
         join(accounts, ", "));
}

std::optional<std::string> await_line(LineSocket& socket, Duration timeout) {
    const Clock::time_point deadline = Clock::now() + timeout;
    while (true) {
        if (auto line = socket.take_line()) return line;
        pollfd readable{.fd = socket.fd(), .events = POLLIN};
        const int ready = uninterrupted([&] { return poll(&readable, 1, milliseconds_until(deadline)); });
        if (ready <= 0 || !socket.receive()) return std::nullopt;
    }
}

}  // namespace iolaus::start
