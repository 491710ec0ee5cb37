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

constexpr std::size_t terminal_portion = 32 << 10;
/// glibc's buffer for a terminal.
constexpr std::size_t terminal_block = 1024;

std::size_t splice_some(int from, int to, std::size_t size) {
    const ssize_t moved = splice(from, nullptr, to, nullptr, size, SPLICE_F_NONBLOCK);
    return moved > 0 ? static_cast<std::size_t>(moved) : 0;  // what stays is read, which reports any error
}

std::optional<Pipe> make_pipe_of_one_page() {
    std::optional<Pipe> pipe = try_to_make_pipe();
    if (pipe && fcntl(pipe->write.get(), F_SETPIPE_SZ, ReadingRoom::block) < 0) pipe.reset();
    return pipe;
}

void read_exactly(const Pipe& pipe, char* buffer, std::size_t size) {
    if (size > 0 && read(pipe.read.get(), buffer, size) != static_cast<ssize_t>(size)) {
        fail_errno("cannot read back a rank's output");
    }
}

}  // namespace

std::size_t Source::waiting() const {
    int count = 0;
    return kind_ == pipe && ioctl(fd(), FIONREAD, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

// A writer holds the terminal's lock for the whole of its call, so another, even of no bytes, would wait.
bool Source::is_being_written() const {
    if (kind_ != terminal) return false;
    const Fd other_end(ioctl(fd(), TIOCGPTPEER, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    return other_end && write(other_end.get(), "", 0) < 0 && errno == EAGAIN;
}

std::string Source::writers_name() const {
    std::array<char, 64> name{};
    if (kind_ == terminal) return ptsname_r(fd(), name.data(), name.size()) == 0 ? name.data() : "";
    struct stat status {};
    return fstat(fd(), &status) == 0 ? fmt::format("pipe:[{}]", status.st_ino) : "";
}

Portion Source::take(std::size_t waiting, std::size_t limit, const Pipe* passage) {
    Portion portion = kind_ == pipe ? take_from_pipe(waiting, limit, passage)
                                    : take_from_terminal(std::min(limit, terminal_portion));
    burst_ += portion.size();
    portion.is_cut = portion.more_waits ||
                     (burst_ > 0 && burst_ % (kind_ == pipe ? ReadingRoom::block : terminal_block) == 0);
    if (!portion.more_waits) burst_ = 0;
    return portion;
}

Portion Source::take_from_pipe(std::size_t waiting, std::size_t limit, const Pipe* passage) {
    Portion portion;
    char* const buffer = room_.buffer.get();
    if (waiting < ReadingRoom::block) {
        // With nothing waiting, one byte tells the end from a pause.
        portion.bytes = {buffer, read_into(buffer, std::max<std::size_t>(waiting, 1), portion)};
        portion.more_waits = waiting == 0 && !portion.bytes.empty() && this->waiting() > 0;
        return portion;
    }
    const std::size_t body = std::min(waiting, std::max(limit, ReadingRoom::block)) - ReadingRoom::block;
    if (passage != nullptr) portion.passed = splice_some(fd(), passage->write.get(), body);
    std::size_t size = passage == nullptr && body > 0 ? read_into(buffer, body, portion) : 0;
    size += take_last_block(buffer + size, portion);
    portion.bytes = {buffer, size};
    portion.more_waits = portion.size() < waiting;
    return portion;
}

void Source::recall(Portion& portion, const Pipe& passage, std::size_t earlier) {
    char* const buffer = room_.buffer.get();
    const std::size_t in_passage = earlier + portion.passed;
    std::memmove(buffer + in_passage, portion.bytes.data(), portion.bytes.size());
    read_exactly(passage, buffer, in_passage);
    portion.bytes = {buffer + earlier, portion.size()};
    portion.passed = 0;
}

std::size_t Source::read_into(char* buffer, std::size_t size, Portion& portion) {
    const ssize_t count = read(fd(), buffer, size);
    if (count > 0) return static_cast<std::size_t>(count);
    // A terminal ends with EIO. Whatever the error, the descriptor must leave the loop.
    portion.at_end = count == 0 || (errno != EAGAIN && errno != EINTR);
    return 0;
}

Portion Source::take_from_terminal(std::size_t limit) {
    Portion portion;
    char* const buffer = room_.buffer.get();
    std::size_t size = 0;
    while (const std::size_t count = size < limit ? read_into(buffer + size, limit - size, portion) : 0) {
        size += count;
    }
    portion.bytes = {buffer, size};
    portion.more_waits = size == limit;
    return portion;
}

// A write of a whole block gets a page of the pipe to itself, where shorter writes share pages.
// A pipe with one slot takes one page at a time, and so shows whether the last write was a block.
std::size_t Source::take_last_block(char* buffer, Portion& portion) {
    if (!room_.probe) room_.probe = make_pipe_of_one_page();
    if (!room_.probe) return read_into(buffer, ReadingRoom::block, portion);
    const std::size_t on_one_page = splice_some(fd(), room_.probe->write.get(), ReadingRoom::block);
    read_exactly(*room_.probe, buffer, on_one_page);
    if (on_one_page < ReadingRoom::block) {
        return on_one_page + read_into(buffer + on_one_page, ReadingRoom::block - on_one_page, portion);
    }
    static const bool pages_are_blocks = sysconf(_SC_PAGESIZE) == ReadingRoom::block;
    portion.may_be_cut = pages_are_blocks;
    return on_one_page;
}

}  // namespace iolaus
