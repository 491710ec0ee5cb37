// One client's connection. libpmix cannot be handed a socket, so bytes are passed between two.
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
        /// The client has taken the library's welcome. Until then it may hang up and call again.
        Callback began;
        /// The last event. A client that does not greet properly ends too.
        std::function<void(Side)> ended;
    };

    Relay(EventLoop& loop, Fd client, Events events);

    /// After the greeting. Throws Error where no socket can be had.
    void connect_to_library(std::uint16_t port);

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
