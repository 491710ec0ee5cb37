// A link's bytes. Each side opens with a greeting line that names its version. Then come frames:
//
//     lane (1 byte, top bit set on a message's last frame) | length (3 bytes, big-endian) | payload
//
// Messages keep their order within a lane. Frames are capped, so no large message delays an urgent one.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>

namespace iolaus {

/// Chunks of output travel in `out`, `err` and `files`, and envelopes in the others.
enum class Lane : std::uint8_t { urgent, ordered, out, err, files, bulk };
constexpr std::size_t lane_count = 6;
constexpr bool carries_envelopes(Lane lane) {
    return lane == Lane::urgent || lane == Lane::ordered || lane == Lane::bulk;
}
inline constexpr std::array<Lane, 3> output_lanes = {Lane::out, Lane::err, Lane::files};

constexpr std::size_t largest_frame = 64 << 10;
constexpr std::size_t largest_message = std::size_t{2} << 30;

/// Shared, so that a message for many children is held once.
using Message = std::shared_ptr<const std::string>;

struct Frame {
    std::string header;
    std::string_view payload;
    Message owner;  ///< keeps the payload alive

    std::size_t size() const { return header.size() + payload.size(); }
};

class FrameWriter {
public:
    void send(Lane lane, Message message);
    void send(Lane lane, std::string message) {
        send(lane, std::make_shared<const std::string>(std::move(message)));
    }
    /// The next frame, of a writer that is not idle. The first is the greeting.
    Frame take();
    bool idle() const { return queued_ == 0 && greeted_; }

    /// Called by send().
    std::function<void()> on_queued;

private:
    struct Queue {
        std::deque<Message> messages;
        std::size_t sent = 0;  ///< bytes sent of the first message
    };

    std::size_t next_lane();

    std::array<Queue, lane_count> lanes_;
    std::size_t queued_ = 0;
    std::size_t last_lane_ = 0;
    bool greeted_ = false;
};

class FrameReader {
public:
    using Deliver = std::function<void(Lane lane, std::string message)>;

    /// Throws Error where the peer has another version, or the bytes are no frames.
    void feed(std::string_view bytes, const Deliver& deliver);

private:
    void read_greeting(std::string_view& bytes);
    void read_header(std::string_view& bytes);

    bool greeted_ = false;
    std::string header_;  ///< as far as it has come; at first, the greeting
    std::size_t lane_ = 0;
    std::size_t payload_left_ = 0;
    bool in_frame_ = false;
    bool ends_message_ = false;
    std::array<std::string, lane_count> partial_;
};

}  // namespace iolaus
