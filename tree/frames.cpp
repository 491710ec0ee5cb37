#include "tree/frames.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace iolaus {
namespace {

/// Messages are not versioned one by one: both ends must be the same release.
constexpr std::string_view greeting = "iolaus-link " IOLAUS_VERSION "\n";
constexpr std::size_t longest_greeting = 64;
constexpr std::size_t frame_header_size = 4;
constexpr unsigned last_frame_flag = 0x80;
constexpr std::size_t usual_long_message = 5 * largest_frame;

}  // namespace

void FrameWriter::send(Lane lane, Message message) {
    if (message->size() > largest_message) fail("a message of {} bytes is too large to send", message->size());
    lanes_[static_cast<std::size_t>(lane)].messages.push_back(std::move(message));
    ++queued_;
    if (on_queued) on_queued();
}

std::size_t FrameWriter::next_lane() {
    if (!lanes_[0].messages.empty()) return 0;
    do {
        last_lane_ = (last_lane_ + 1) % lane_count;
    } while (lanes_[last_lane_].messages.empty());
    return last_lane_;
}

Frame FrameWriter::take() {
    if (!std::exchange(greeted_, true)) return {.payload = greeting};
    const std::size_t lane = next_lane();
    Queue& queue = lanes_[lane];
    Frame frame{.owner = queue.messages.front()};
    frame.payload = std::string_view(*frame.owner).substr(queue.sent, largest_frame);
    queue.sent += frame.payload.size();
    const bool is_last = queue.sent == frame.owner->size();
    frame.header += static_cast<char>(lane | (is_last ? last_frame_flag : 0));
    for (const int shift : {16, 8, 0}) frame.header += static_cast<char>(frame.payload.size() >> shift);
    if (is_last) {
        queue.messages.pop_front();
        queue.sent = 0;
        --queued_;
    }
    return frame;
}

void FrameReader::feed(std::string_view bytes, const Deliver& deliver) {
    if (!greeted_) read_greeting(bytes);
    while (!bytes.empty()) {
        if (!in_frame_) read_header(bytes);
        if (!in_frame_) return;
        const std::string_view payload = bytes.substr(0, payload_left_);
        partial_[lane_] += payload;
        bytes.remove_prefix(payload.size());
        payload_left_ -= payload.size();
        in_frame_ = payload_left_ > 0;
        if (!in_frame_ && ends_message_) deliver(static_cast<Lane>(lane_), std::exchange(partial_[lane_], {}));
    }
}

void FrameReader::read_greeting(std::string_view& bytes) {
    for (; !bytes.empty() && !header_.ends_with('\n') && header_.size() < longest_greeting;
         bytes.remove_prefix(1)) {
        header_ += bytes.front();
    }
    if (!header_.ends_with('\n') && header_.size() < longest_greeting) return;
    if (header_ != greeting) {
        const std::size_t version = greeting.find(' ') + 1;
        if (!header_.starts_with(greeting.substr(0, version))) fail("what it sent is not Iolaus's protocol");
        header_.pop_back();
        fail("it runs Iolaus {}, and we run " IOLAUS_VERSION "; install one version on all hosts",
             header_.substr(version));
    }
    greeted_ = true;
    header_.clear();
}

void FrameReader::read_header(std::string_view& bytes) {
    const std::string_view piece = bytes.substr(0, frame_header_size - header_.size());
    header_ += piece;
    bytes.remove_prefix(piece.size());
    if (header_.size() < frame_header_size) return;

    const auto byte = [this](std::size_t at) -> std::size_t { return static_cast<unsigned char>(header_[at]); };
    lane_ = byte(0) & ~last_frame_flag;
    ends_message_ = (byte(0) & last_frame_flag) != 0;
    payload_left_ = byte(1) << 16 | byte(2) << 8 | byte(3);
    if (lane_ >= lane_count || payload_left_ > largest_frame ||
        partial_[lane_].size() + payload_left_ > largest_message) {
        fail("it sent a malformed frame");
    }
    // Growing step by step would copy a chunk of output or input twice more.
    partial_[lane_].reserve(ends_message_ ? payload_left_ : usual_long_message);
    in_frame_ = true;
    header_.clear();
}

}  // namespace iolaus
