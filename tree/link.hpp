// Frames over descriptors: a socket pair, ssh's stdio or TCP.
#pragma once

#include <optional>

#include "base/paced_watch.hpp"
#include "tree/frames.hpp"
#include "tree/start/starter.hpp"

namespace iolaus {

/// It is always read. Messages can be queued before the peer has connected.
/// Do not destroy it inside one of its callbacks.
class Link {
public:
    /// `on_end` is called once, at end of file or an error, but not after close().
    /// `problem` is empty where the peer merely went away.
    Link(EventLoop& loop, FrameReader::Deliver deliver, std::function<void(const std::string& problem)> on_end);

    void connect(Channel channel);
    bool is_connected() const { return channel_.has_value(); }
    FrameWriter& writer() { return writer_; }
    /// All that was queued has been written.
    bool flushed() const { return writer_.idle() && unwritten_.empty(); }
    /// Writes what can be written now, rather than later in this turn of the loop.
    void flush();
    /// Handles all the input that has arrived.
    void read_pending();
    void close();
    /// Whether any byte came since the last call. Over TCP, only authentic ones count.
    bool heard() { return std::exchange(heard_, false); }

    Callback on_flushed;

private:
    void take_frames();
    void encrypt_frames(std::size_t size);
    std::optional<std::size_t> write_frames();
    std::size_t read_once();
    void read_and_await_more();
    void receive(std::string_view bytes, Cipher* cipher);
    void end(const std::string& problem);

    EventLoop& loop_;
    FrameReader::Deliver deliver_;
    std::function<void(const std::string&)> on_end_;
    FrameWriter writer_;
    FrameReader reader_;
    std::deque<Frame> unwritten_;  ///< the first may be partly written
    bool heard_ = false;
    std::optional<Channel> channel_;
    std::optional<PacedWatch> readable_;
    std::optional<PacedWatch> writable_;
    Wakeup queued_;
};

}  // namespace iolaus
