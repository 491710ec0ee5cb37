#include "tree/link.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include "base/error.hpp"

namespace iolaus {
namespace {

/// Small enough to stay in the cache, and not to keep an urgent frame waiting.
constexpr std::size_t bytes_per_call = 4 * largest_frame;
constexpr std::size_t frames_per_write = 64;
/// A smaller read is not followed by a pause, which would delay requests and replies.
constexpr std::size_t least_bulk = 16 << 10;

/// ssh moves 32 KiB at a time, and would wake us for each.
Pace link_pace{.longest_pause = std::chrono::milliseconds(1), .pipes_left_to_grow = 8};

void drop_front(std::deque<Frame>& frames, std::size_t bytes) {
    for (; !frames.empty(); frames.pop_front()) {
        Frame& first = frames.front();
        if (bytes < first.size()) {
            first.payload.remove_prefix(bytes - std::min(bytes, first.header.size()));
            first.header.erase(0, bytes);
            return;
        }
        bytes -= first.size();
    }
}

}  // namespace

Link::Link(EventLoop& loop, FrameReader::Deliver deliver, std::function<void(const std::string&)> on_end)
    : loop_(loop),
      deliver_(std::move(deliver)),
      on_end_(std::move(on_end)),
      queued_(loop, [this] { flush(); }) {
    writer_.on_queued = [this] {
        if (writable_ && !writable_->active()) queued_.start();
    };
}

void Link::connect(Channel channel) {
    channel_ = std::move(channel);
    readable_.emplace(loop_, channel_->input.get(), Until::readable, link_pace,
                      [this] { read_and_await_more(); });
    writable_.emplace(loop_, channel_->output.get(), Until::writable, link_pace, [this] { flush(); });
    readable_->start();
    queued_.start();
    receive(std::exchange(channel_->already_read, {}), nullptr);
}

void Link::flush() {
    if (!channel_) return;
    for (std::size_t total = 0; !flushed();) {
        const std::optional<std::size_t> written = write_frames();
        if (!written) {
            // The peer is gone. Its last messages may say why.
            read_pending();
            return end("");
        }
        total += *written;
        if (!unwritten_.empty()) return writable_->start_after_moving(total);
    }
    writable_->stop();
    if (on_flushed) on_flushed();
}

void Link::take_frames() {
    std::size_t size = 0;
    while (size < bytes_per_call && unwritten_.size() < frames_per_write && !writer_.idle())
        size += unwritten_.emplace_back(writer_.take()).size();
    if (channel_->cipher && size > 0) encrypt_frames(size);
}

/// Replaces the frames with their records. Small frames share a record, and a large payload is not copied
/// first.
void Link::encrypt_frames(std::size_t size) {
    constexpr std::size_t most_copied = 4096;
    const auto records = std::make_shared<std::string>();
    records->reserve(size + 2 * unwritten_.size() * most_record_overhead);
    std::string gathered;
    for (const Frame& frame : unwritten_) {
        gathered += frame.header;
        if (frame.payload.size() <= most_copied) {
            gathered += frame.payload;
        } else {
            channel_->cipher->encrypt(std::exchange(gathered, {}), *records);
            channel_->cipher->encrypt(frame.payload, *records);
        }
    }
    channel_->cipher->encrypt(gathered, *records);
    unwritten_.clear();
    unwritten_.push_back({.payload = *records, .owner = records});
}

/// Returns how many bytes were written, or nothing where the peer is gone.
std::optional<std::size_t> Link::write_frames() {
    if (unwritten_.empty()) take_frames();
    std::array<iovec, 2 * frames_per_write> pieces;
    std::size_t used = 0;
    for (const Frame& frame : unwritten_) {
        for (const std::string_view piece : {std::string_view(frame.header), frame.payload}) {
            pieces[used++] = {const_cast<char*>(piece.data()), piece.size()};
        }
    }
    const ssize_t count = writev(channel_->output.get(), pieces.data(), static_cast<int>(used));
    if (count < 0) return errno == EAGAIN || errno == EINTR ? std::optional<std::size_t>(0) : std::nullopt;
    drop_front(unwritten_, static_cast<std::size_t>(count));
    return count;
}

void Link::read_pending() {
    while (channel_ && read_once() > 0) {
    }
}

void Link::read_and_await_more() {
    const std::size_t size = read_once();
    if (channel_) readable_->start_after_moving(size < least_bulk ? 0 : size, size == bytes_per_call);
}

std::size_t Link::read_once() {
    static std::array<char, bytes_per_call> buffer;
    const ssize_t count = read(channel_->input.get(), buffer.data(), buffer.size());
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR)) end("");
        return 0;
    }
    receive({buffer.data(), static_cast<std::size_t>(count)}, channel_->cipher.get());
    return static_cast<std::size_t>(count);
}

void Link::receive(std::string_view bytes, Cipher* cipher) {
    std::vector<std::pair<Lane, std::string>> messages;
    std::string problem;
    const auto feed = [&](std::string_view text) {
        heard_ |= !text.empty();
        reader_.feed(text,
                     [&](Lane lane, std::string message) { messages.emplace_back(lane, std::move(message)); });
    };
    try {
        cipher != nullptr ? cipher->decrypt(bytes, feed) : feed(bytes);
    } catch (const Error& error) {
        problem = error.what();
    }
    for (auto& [lane, message] : messages) {
        if (channel_) deliver_(lane, std::move(message));
    }
    if (!problem.empty()) end(problem);
}

void Link::end(const std::string& problem) {
    if (!channel_) return;
    // A peer of another version needs our greeting, to report the mismatch too.
    if (!problem.empty()) write_frames();
    close();
    on_end_(problem);
}

void Link::close() {
    queued_.stop();
    readable_.reset();
    writable_.reset();
    channel_.reset();
}

}  // namespace iolaus
