#include "iofwd/input_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.hpp"
#include "iofwd/terminal.hpp"

namespace iolaus {

/// This runs on a thread, since even a ready descriptor can block if another process reads it first.
struct InputReader::Reading {
    std::string bytes;
    int error = 0;

    void keep(ssize_t count) {
        error = count < 0 ? errno : 0;
        bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
    }

    void take_from(int fd, off_t offset) {
        bytes.resize(largest_piece);
        keep(offset < 0 ? read(fd, bytes.data(), bytes.size()) : pread(fd, bytes.data(), bytes.size(), offset));
    }

    void sample_from(int fd, const Pipe& copy) {
        bytes.resize(largest_sample);
        const ssize_t count = tee(fd, copy.write.get(), bytes.size(), SPLICE_F_NONBLOCK);
        keep(count > 0 ? read(copy.read.get(), bytes.data(), bytes.size()) : count);
    }
};

InputReader::Kind InputReader::kind_of(int fd) {
    struct stat status {};
    if (fstat(fd, &status) != 0) return Kind::file;
    if (S_ISFIFO(status.st_mode)) return Kind::pipe;
    if (S_ISSOCK(status.st_mode)) return Kind::socket;
    return isatty(fd) != 0 ? Kind::terminal : Kind::file;
}

InputReader::InputReader(EventLoop& loop, int fd, bool has_one_reader, Send send)
    : fd_(fd),
      kind_(kind_of(fd)),
      send_(std::move(send)),
      start_(kind_ == Kind::file ? lseek(fd, 0, SEEK_CUR) : -1),
      sampling_(kind_ == Kind::pipe && has_one_reader),
      readable_(loop, fd, Until::readable, pace_, [this] { read_input(); }),
      typed_(loop, fd, Until::more_input, [this] { read_input(); }),
      worker_(loop) {
    await_input();
}

void InputReader::taken(std::uint64_t total) {
    taken_ = total;
    if (sampling_ && total > 0) consume_sample(total);
    await_input();
}

void InputReader::finish(std::uint64_t total) {
    ended_ = true;
    readable_.stop();
    typed_.stop();
    if (sampling_) consume_sample(total);
    if (start_ >= 0) lseek(fd_, start_ + static_cast<off_t>(total), SEEK_SET);  // some devices cannot seek
}

void InputReader::consume_sample(std::uint64_t bytes) {
    sampling_ = false;
    if (bytes == 0) return;
    // Unlike read, splice cannot block. It fails only if somebody else has taken the bytes.
    splice(fd_, nullptr, open_null().get(), nullptr, bytes, SPLICE_F_NONBLOCK);
}

void InputReader::await_input(std::size_t just_read) {
    if (ended_ || reading_ || sent_ - taken_ >= (sampling_ ? 1 : window)) return;
    typed_.stop();
    kind_ == Kind::file ? read_input() : readable_.start_after_moving(just_read);
}

void InputReader::read_input() {
    readable_.stop();
    // In the background, input belongs to the shell. `fg` may send no signal, so check again at each line.
    if (kind_ == Kind::terminal && !in_foreground_of(fd_)) return typed_.start();
    typed_.stop();
    reading_ = true;
    auto reading = std::make_shared<Reading>();
    auto copy = sampling_ ? std::make_shared<Pipe>(make_pipe()) : nullptr;
    const off_t offset = start_ < 0 ? -1 : start_ + static_cast<off_t>(sent_);
    worker_.run([fd = fd_, reading, copy,
                 offset] { copy ? reading->sample_from(fd, *copy) : reading->take_from(fd, offset); },
                [this, reading] { pass_on(*reading); });
}

void InputReader::pass_on(Reading& reading) {
    reading_ = false;
    if (ended_) return;
    const std::size_t size = reading.bytes.size();
    const bool went_to_background = reading.error == EIO && kind_ == Kind::terminal && !in_foreground_of(fd_);
    const bool comes_later = kind_ != Kind::file && (reading.error == EAGAIN || went_to_background);
    if (!comes_later && reading.error != EINTR) {
        if (reading.error != 0 && kind_ != Kind::terminal && on_error) on_error(reading.error);
        ended_ = size == 0;
        sent_ += size;
        send_(std::move(reading.bytes), sampling_);
    }
    await_input(size);
}

}  // namespace iolaus
