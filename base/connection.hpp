// A stream socket on the loop, for protocols of requests and replies.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/event_loop.hpp"
#include "base/fd.hpp"

namespace iolaus {

/// Nothing is read while output is queued, so a peer that never reads cannot make us buffer without bound.
/// Do not destroy it inside one of its callbacks: use EventLoop::dispose.
class Connection {
public:
    /// `on_close` is called once, from the loop, at end of file or after an error, but not after close().
    Connection(EventLoop& loop, Fd socket, std::function<void(std::string_view)> on_input, Callback on_close);

    void send(std::string_view bytes);
    /// Handles the input that has arrived, without waiting for the loop.
    void read_pending();
    void close();
    /// Has the kernel tell which process wrote each piece of input. Only Unix sockets can. Throws Error.
    void track_senders();
    /// Taking input from a Unix socket wakes a peer that is blocked in read() for the reply, to no purpose.
    /// After this call, input is peeked at, and taken only now and then. Call it before anything is sent.
    void avoid_waking_peer();
    /// The process that wrote the latest input, or 0 if that is unknown.
    pid_t sender() const { return sender_; }
    bool is_open() const { return static_cast<bool>(socket_); }
    std::size_t unsent() const { return output_.size() - sent_; }

    /// Called when all queued output has been sent.
    Callback on_drained;

private:
    void read_arrivals();
    bool read_once();
    void note_peeked(std::size_t bytes);
    void discard_peeked();
    void flush();

    EventLoop& loop_;
    Fd socket_;
    std::function<void(std::string_view)> on_input_;
    Callback on_close_;
    std::string output_;
    std::size_t sent_ = 0;
    bool tracks_senders_ = false;
    pid_t sender_ = 0;
    std::size_t peeks_ = 0;
    std::size_t peeked_bytes_ = 0;  ///< handled, but still in the socket
    std::optional<Timer> discard_timer_;  ///< exists only where input is peeked at
    std::optional<Watch> readable_;
    Watch writable_;
};

}  // namespace iolaus
