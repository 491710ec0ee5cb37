// The child process that runs libpmix, and the channel to it.
#pragma once

#include <optional>

#include "base/connection.hpp"
#include "pmi/pmix/protocol.hpp"
#include "proxy/service.hpp"

namespace iolaus::pmix {

class ServerProcess {
public:
    struct Events {
        std::function<void(FromServer)> message;
        /// With the end of a sentence, such as "was killed by SIGSEGV".
        std::function<void(const std::string&)> ended;
    };

    /// `library` is a libpmix to use in place of the one that it was built with. Throws Error.
    ServerProcess(ProxyCore& core, const std::optional<std::string>& library, Events events);
    /// Kills it: it has nothing to save, and may be stuck.
    ~ServerProcess();
    ServerProcess(const ServerProcess&) = delete;
    ServerProcess& operator=(const ServerProcess&) = delete;

    void send(const ToServer& message) { send_encoded(wire::encode(message)); }
    void send_encoded(std::string_view message);
    /// Handles the messages that have arrived, without waiting for the loop.
    void read_pending() { channel_->read_pending(); }

private:
    void note_complaints(std::string_view text);
    void report_end(int wait_status);

    ProxyCore& core_;
    Events events_;
    pid_t pid_ = 0;
    std::string input_;
    std::string complaints_;  ///< the end of its stderr
    std::optional<Connection> channel_;
    std::optional<Connection> stderr_;
};

}  // namespace iolaus::pmix
