#include "launcher/command/running_jobs.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus::insight {
namespace {

/// What a job gets on top of the time for which it waits for its hosts.
constexpr std::chrono::seconds time_to_reply(2);
constexpr std::size_t longest_socket_table = 256 << 20;

/// Anyone can make a socket with a name like ours.
bool is_impostor(const ControlAddress& job) {
    const Fd socket = job.connect();
    return socket && !peer_is_same_user(socket);
}

}  // namespace

std::vector<ControlAddress> find_jobs(std::optional<int> pid) {
    const auto table = read_file("/proc/self/net/unix", longest_socket_table);
    if (!table) fail_errno("cannot look for jobs in /proc/self/net/unix");
    std::vector<ControlAddress> jobs = ControlAddress::find_all(*table);
    std::erase_if(jobs,
                  [&](const ControlAddress& job) { return (pid && job.pid != *pid) || is_impostor(job); });
    if (pid && jobs.empty())
        fail("you have no job {} on {}; iolaus ps lists your jobs", *pid, this_host_name());
    return jobs;
}

ControlAddress find_one_job(std::optional<int> pid) {
    const std::vector<ControlAddress> jobs = find_jobs(pid);
    if (jobs.empty()) fail("you have no job on {}; run this on the host where mpiexec runs", this_host_name());
    if (jobs.size() == 1) return jobs.front();
    std::vector<std::string> pids;
    pids.reserve(jobs.size());
    for (const ControlAddress& job : jobs) pids.push_back(std::to_string(job.pid));
    fail("you have {} jobs here; name one of {} (iolaus ps describes them)", jobs.size(), join(pids, ", "));
}

ControlRequest::ControlRequest(const ControlAddress& job, std::string_view request, Duration timeout)
    : pid_(job.pid), deadline_(Clock::now() + timeout + time_to_reply), socket_(job.connect()) {
    const std::string line = fmt::format("{} {}\n", IOLAUS_VERSION, request);
    if (socket_ && !peer_is_same_user(socket_)) {
        error_ = EACCES;
    } else if (!socket_ || send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) < 0) {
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

std::optional<JobUsage> ControlRequest::usage() {
    return reply<JobUsage>();
}

}  // namespace iolaus::insight
