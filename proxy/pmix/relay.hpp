// Relays one client's connection. libpmix cannot adopt an accepted socket, so we copy between two.
#pragma once

#include <optional>

#include "base/event_loop.hpp"
#include "base/fd.hpp"
#include "proxy/pmix/greeting.hpp"

namespace iolaus::pmix {

/// One direction of a relay. It reads only when all that it has read is written.
class Pump {
public:
    Pump(EventLoop& loop, int from, int to, Callback on_first_input, Callback on_end);

    /// Writes the bytes, and then goes on reading.
    void forward(std::string_view bytes);
    void stop();

private:
    void read();

    int from_;
    int to_;
    Callback on_first_input_;
    Callback on_end_;
    std::string unsent_;
    Watch readable_;
    Watch writable_;
};

/// Do not destroy it inside one of its callbacks: use EventLoop::dispose.
class Relay {
public:
    enum class Side : std::uint8_t { client, library };

    struct Events {
        std::function<void(const Greeting&)> greeted;
        /// The client has sent its first request. Until then it may hang up and connect again.
        Callback began;
        /// The last event. It also follows a malformed greeting.
        std::function<void(Side)> ended;
    };

    Relay(EventLoop& loop, Fd client, Events events);

    enum class Connected : std::uint8_t { yes, queue_full, no_descriptor };
    /// Call it after the greeting, and again later if the library's queue is full. Throws Error.
    Connected connect_to_library(const std::string& socket_path);

private:
    void read_greeting();
    void end(Side side);

    EventLoop& loop_;
    Events events_;
    Fd client_;
    Fd library_;
    std::string greeting_;
    Watch greeting_arrives_;
    std::optional<Pump> requests_;
    std::optional<Pump> replies_;
};

}  // namespace iolaus::pmix
