// The child process that runs libpmix, and the channel to it.
#pragma once

#include <deque>
#include <optional>

#include "base/connection.hpp"
#include "pmi/pmix/protocol.hpp"
#include "proxy/pmix/server_library.hpp"
#include "proxy/service.hpp"

namespace iolaus::pmix {

class ServerProcess {
public:
    struct Events {
        std::function<void(FromServer)> message;
        /// The argument completes a sentence about the server, such as "was killed by SIGSEGV".
        std::function<void(const std::string&)> ended;
    };

    /// `library` is a libpmix to use in place of the one that it was built with. Throws Error.
    ServerProcess(ProxyCore& core, const std::optional<ServerLibrary>& library, Events events);
    /// Kills the server, which has nothing to save and may be stuck.
    ~ServerProcess();
    ServerProcess(const ServerProcess&) = delete;
    ServerProcess& operator=(const ServerProcess&) = delete;

    void send(const ToServer& message) { send_encoded(wire::encode(message)); }
    void send_encoded(std::string_view message);
    /// Sends a Reply, without copying all of its data at once.
    void send_fence_data(RequestId request, FenceData data);
    /// Handles the messages that have arrived, without waiting for the loop.
    void read_pending() { channel_->read_pending(); }
    /// Reports its end now if it has begun to exit. The kernel may close its other sockets before the channel.
    void reap_if_exiting();

private:
    void enqueue(std::string front, FenceData rest);
    void send_queued();
    void keep_stderr(std::string_view text);
    void reap_now();
    void report_end(int wait_status);

    ProxyCore& core_;
    Events events_;
    pid_t pid_ = 0;
    std::string input_;
    std::deque<SharedBytes> queued_;  ///< behind what the channel holds
    std::size_t queued_bytes_ = 0;
    std::string stderr_tail_;
    std::optional<Connection> channel_;
    std::optional<Connection> stderr_;
};

}  // namespace iolaus::pmix
