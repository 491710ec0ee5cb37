#include "iofwd/direct_sink.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>

#include "base/pipe_size.hpp"

namespace iolaus {

DirectSink::DirectSink(EventLoop& loop, Fd fd, Kind kind)
    : OutputSink(loop),
      fd_(std::move(fd)),
      kind_(kind),
      writable_(loop, fd_.get(), Until::writable, [this] { resume(); }) {}

const Pipe* DirectSink::splice_pipe() {
    if (kind_ != pipe || broken() || backlog() > 0) return nullptr;
    if (!splice_pipe_) {
        splice_pipe_ = try_to_make_pipe();
        if (!splice_pipe_) return nullptr;
        set_nonblocking(splice_pipe_->write);
        grow_pipe(splice_pipe_->write.get());
        grow_output_pipe();
    }
    return &*splice_pipe_;
}

void DirectSink::commit_spliced(std::size_t bytes) {
    in_splice_pipe_ = bytes;
}

void DirectSink::enqueue(std::string_view /*file*/, std::string_view bytes) {
    if (bytes.size() > usual_pipe) grow_output_pipe();
    if (!writable_.active()) {
        empty_splice_pipe();
        if (in_splice_pipe_ == 0 && !broken()) bytes.remove_prefix(send_some(bytes));
    }
    if (broken()) return;
    rest_ += bytes;
    if (backlog() > 0) writable_.start();
}

/// Or we would wake for every 64 KiB that the reader takes.
void DirectSink::grow_output_pipe() {
    if (kind_ == pipe && !std::exchange(was_grown_, true)) grow_pipe(fd_.get());
}

void DirectSink::discard() {
    writable_.stop();
    in_splice_pipe_ = 0;
    rest_.clear();
    rest_sent_ = 0;
}

std::size_t DirectSink::count_sent(ssize_t result) {
    if (result >= 0) return static_cast<std::size_t>(result);
    if (errno != EAGAIN && errno != EINTR) failed(errno);
    return 0;
}

std::size_t DirectSink::send_some(std::string_view bytes) {
    if (bytes.empty()) return 0;
    return count_sent(kind_ == pipe ? ::write(fd_.get(), bytes.data(), bytes.size())
                                    : send(fd_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

void DirectSink::empty_splice_pipe() {
    if (in_splice_pipe_ == 0) return;
    const std::size_t moved = count_sent(
        splice(splice_pipe_->read.get(), nullptr, fd_.get(), nullptr, in_splice_pipe_, SPLICE_F_NONBLOCK));
    in_splice_pipe_ -= moved;
}

void DirectSink::resume() {
    empty_splice_pipe();
    if (in_splice_pipe_ == 0) {
        const std::size_t sent = send_some(std::string_view(rest_).substr(rest_sent_));
        rest_sent_ += sent;
    }
    if (backlog() == 0) discard();
    progressed();
}

}  // namespace iolaus
