#include "tree/link.hpp"

#include <unistd.h>

#include "base/error.hpp"

namespace iolaus {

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
    readable_.emplace(loop_, channel_->input.get(), Until::readable, [this] { read_once(); });
    writable_.emplace(loop_, channel_->output.get(), Until::writable, [this] { flush(); });
    readable_->start();
    const std::string early = std::exchange(channel_->already_read, {});
    writer_.take(frames_, 0);
    unwritten_ = frames_;
    write_some();  // our greeting must reach even a peer that we are about to refuse for its own
    queued_.start();
    receive(early);
}

void Link::flush() {
    if (!channel_) return;
    while (!flushed()) {
        if (unwritten_.empty()) {
            frames_.clear();
            writer_.take(frames_, 2 * largest_frame);
            unwritten_ = frames_;
        }
        if (!write_some()) {
            // The peer is gone. Its last messages may say why.
            read_pending();
            return end("");
        }
        if (!unwritten_.empty()) return writable_->start();
    }
    writable_->stop();
    if (on_flushed) on_flushed();
}

bool Link::write_some() {
    const ssize_t count = write(channel_->output.get(), unwritten_.data(), unwritten_.size());
    if (count > 0) unwritten_.remove_prefix(static_cast<std::size_t>(count));
    return count >= 0 || errno == EAGAIN || errno == EINTR;
}

void Link::read_pending() {
    while (channel_ && read_once()) {
    }
}

bool Link::read_once() {
    static std::array<char, 4 * largest_frame> buffer;
    const ssize_t count = read(channel_->input.get(), buffer.data(), buffer.size());
    if (count > 0) {
        heard_ = true;
        receive({buffer.data(), static_cast<std::size_t>(count)});
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        end("");
    }
    return count > 0;
}

void Link::receive(std::string_view bytes) {
    std::vector<std::pair<Lane, std::string>> messages;
    std::string problem;
    try {
        reader_.feed(bytes,
                     [&](Lane lane, std::string message) { messages.emplace_back(lane, std::move(message)); });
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
