#include "launcher/command/control_request.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "launcher/command/running_jobs.hpp"

namespace iolaus::insight {
namespace {

/// Added to the time for which mpiexec waits for its hosts, to give our own timeout.
constexpr std::chrono::seconds time_to_reply(2);
/// Root also reads replies from other users, who can send anything.
constexpr std::size_t longest_reply = 512 << 20;

}  // namespace

ControlRequest::ControlRequest(const control::Address& job, std::string_view request, Duration timeout)
    : pid_(job.launch.pid), deadline_(Clock::now() + timeout + time_to_reply), socket_(job.connect()) {
    if (!socket_) {
        error_ = errno;
        return;
    }
    const std::string line = fmt::format("{} {}\n", IOLAUS_VERSION, request);
    if (const auto peer = control::peer_of(socket_); !peer || !is_trusted(*peer, job)) {
        error_ = ECONNREFUSED;  // the job has ended, and somebody else has taken its name
    } else if (send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) < 0) {
        error_ = errno;
    }
}

std::string ControlRequest::read_to_end() {
    std::string bytes;
    std::array<char, 65536> block;
    while (error_ == 0) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
        // Another job may have used up the time, while this one waited to send the rest of a long reply.
        const long timeout = std::max<long>(left.count(), bytes.empty() ? 0 : 1000 * time_to_reply.count());
        pollfd wanted{.fd = socket_.get(), .events = POLLIN, .revents = 0};
        uninterrupted([&] { return poll(&wanted, 1, static_cast<int>(timeout)); });  // recv tells the outcome
        const ssize_t count = recv(socket_.get(), block.data(), block.size(), 0);
        if (count == 0) return bytes;
        if (count < 0) error_ = errno;
        if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
        if (bytes.size() > longest_reply) error_ = EMSGSIZE;
    }
    if (error_ == ECONNREFUSED || error_ == ECONNRESET || error_ == EPIPE) return "";
    if (error_ == EAGAIN) fail("job {} does not answer; is its mpiexec stopped?", pid_);
    fail("cannot reach job {}: {}", pid_, error_text(error_));
}

template <typename Expected>
std::optional<Expected> ControlRequest::reply() {
    const std::string bytes = read_to_end();
    if (bytes.empty()) return std::nullopt;
    ControlReply reply;
    try {
        reply = wire::decode<ControlReply>(bytes);
    } catch (const Error&) {
        fail("job {} broke off its answer", pid_);
    }
    if (auto* expected = std::get_if<Expected>(&reply)) return std::move(*expected);
    const auto* refusal = std::get_if<Refusal>(&reply);
    fail("job {}: {}", pid_, refusal != nullptr ? refusal->reason : "it gave the wrong kind of answer");
}

std::optional<std::string> ControlRequest::text() {
    return reply<std::string>();
}

std::optional<pool::PoolStatus> ControlRequest::pool_status() {
    return reply<pool::PoolStatus>();
}

std::optional<JobUsage> ControlRequest::usage() {
    return reply<JobUsage>();
}

}  // namespace iolaus::insight
