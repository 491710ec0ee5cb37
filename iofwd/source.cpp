#include "iofwd/source.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"

namespace iolaus {
namespace {

constexpr std::size_t terminal_chunk = 32 << 10;
/// glibc's buffer for a terminal.
constexpr std::size_t terminal_block = 1024;

std::size_t splice_some(int from, int to, std::size_t size) {
    const ssize_t moved = splice(from, nullptr, to, nullptr, size, SPLICE_F_NONBLOCK);
    return moved > 0 ? static_cast<std::size_t>(moved) : 0;  // what stays is read, which reports any error
}

std::optional<Pipe> make_pipe_of_one_page() {
    std::optional<Pipe> pipe = try_to_make_pipe();
    if (pipe && fcntl(pipe->write.get(), F_SETPIPE_SZ, ReadBuffer::block) < 0) pipe.reset();
    return pipe;
}

void read_exactly(const Pipe& pipe, char* buffer, std::size_t size) {
    if (size > 0 && read(pipe.read.get(), buffer, size) != static_cast<ssize_t>(size)) {
        fail_errno("cannot read back a rank's output");
    }
}

}  // namespace

std::size_t StreamSource::waiting() const {
    int count = 0;
    return kind_ == pipe && ioctl(fd(), FIONREAD, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

// A writer holds the terminal's lock for its whole call, so our empty write fails while one is under way.
bool StreamSource::is_being_written() const {
    if (kind_ != terminal) return false;
    const Fd other_end(ioctl(fd(), TIOCGPTPEER, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    return other_end && write(other_end.get(), "", 0) < 0 && errno == EAGAIN;
}

std::string StreamSource::writers_name() const {
    std::array<char, 64> name{};
    if (kind_ == terminal) return ptsname_r(fd(), name.data(), name.size()) == 0 ? name.data() : "";
    struct stat status {};
    return fstat(fd(), &status) == 0 ? fmt::format("pipe:[{}]", status.st_ino) : "";
}

Chunk StreamSource::take(std::size_t waiting, std::size_t limit, const Pipe* splice_pipe) {
    Chunk chunk = kind_ == pipe ? take_from_pipe(waiting, limit, splice_pipe)
                                : take_from_terminal(std::min(limit, terminal_chunk));
    burst_ += chunk.size();
    chunk.is_cut =
        chunk.more_waits || (burst_ > 0 && burst_ % (kind_ == pipe ? ReadBuffer::block : terminal_block) == 0);
    if (!chunk.more_waits) burst_ = 0;
    return chunk;
}

Chunk StreamSource::take_from_pipe(std::size_t waiting, std::size_t limit, const Pipe* splice_pipe) {
    Chunk chunk;
    char* const buffer = buffer_.buffer.get();
    if (waiting < ReadBuffer::block) {
        // The pipe seems empty. Reading one byte distinguishes end of file from that.
        chunk.bytes = {buffer, read_into(buffer, std::max<std::size_t>(waiting, 1), chunk)};
        chunk.more_waits = waiting == 0 && !chunk.bytes.empty() && this->waiting() > 0;
        return chunk;
    }
    const std::size_t body = std::min(waiting, std::max(limit, ReadBuffer::block)) - ReadBuffer::block;
    if (splice_pipe != nullptr) chunk.passed = splice_some(fd(), splice_pipe->write.get(), body);
    std::size_t size = splice_pipe == nullptr && body > 0 ? read_into(buffer, body, chunk) : 0;
    size += take_last_block(buffer + size, chunk);
    chunk.bytes = {buffer, size};
    chunk.more_waits = chunk.size() < waiting;
    return chunk;
}

void StreamSource::read_back(Chunk& chunk, const Pipe& splice_pipe, std::size_t earlier) {
    char* const buffer = buffer_.buffer.get();
    const std::size_t in_splice_pipe = earlier + chunk.passed;
    std::memmove(buffer + in_splice_pipe, chunk.bytes.data(), chunk.bytes.size());
    read_exactly(splice_pipe, buffer, in_splice_pipe);
    chunk.bytes = {buffer + earlier, chunk.size()};
    chunk.passed = 0;
}

std::size_t StreamSource::read_into(char* buffer, std::size_t size, Chunk& chunk) {
    const ssize_t count = read(fd(), buffer, size);
    if (count > 0) return static_cast<std::size_t>(count);
    // A terminal ends with EIO. Whatever the error, the descriptor must leave the loop.
    chunk.at_end = count == 0 || (errno != EAGAIN && errno != EINTR);
    return 0;
}

Chunk StreamSource::take_from_terminal(std::size_t limit) {
    Chunk chunk;
    char* const buffer = buffer_.buffer.get();
    std::size_t size = 0;
    while (const std::size_t count = size < limit ? read_into(buffer + size, limit - size, chunk) : 0) {
        size += count;
    }
    chunk.bytes = {buffer, size};
    chunk.more_waits = size == limit;
    return chunk;
}

// A write of a whole block gets a page of the pipe to itself, whereas shorter writes share pages. Splicing into
// a one-page pipe moves one page at a time, and so shows whether the last write was a block.
std::size_t StreamSource::take_last_block(char* buffer, Chunk& chunk) {
    if (!buffer_.probe) buffer_.probe = make_pipe_of_one_page();
    if (!buffer_.probe) return read_into(buffer, ReadBuffer::block, chunk);
    const std::size_t on_one_page = splice_some(fd(), buffer_.probe->write.get(), ReadBuffer::block);
    read_exactly(*buffer_.probe, buffer, on_one_page);
    if (on_one_page < ReadBuffer::block) {
        return on_one_page + read_into(buffer + on_one_page, ReadBuffer::block - on_one_page, chunk);
    }
    static const bool pages_are_blocks = sysconf(_SC_PAGESIZE) == ReadBuffer::block;
    chunk.may_be_cut = pages_are_blocks;
    return on_one_page;
}

}  // namespace iolaus
