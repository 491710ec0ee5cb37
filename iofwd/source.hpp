// Our end of a rank's stdout or stderr: a pipe or a pseudo-terminal.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "base/pipe_size.hpp"

namespace iolaus {

/// What the sources of one process share, since only one is read at a time.
struct ReadBuffer {
    /// The size in which glibc flushes a pipe, and a page.
    static constexpr std::size_t block = 4096;
    static constexpr std::size_t capacity = large_pipe + 2 * block;

    // NOLINTNEXTLINE: uninitialised, so untouched pages cost nothing
    std::unique_ptr<char[]> buffer{new char[capacity]};
    std::optional<Pipe> probe;
};

struct Chunk {
    std::size_t passed = 0;  ///< bytes that went into the splice pipe; they come before `bytes`
    std::string_view bytes;
    /// The chunk ends at an arbitrary point: more is in the pipe, or the writer flushed a full buffer.
    bool is_cut = false;
    /// The chunk ends with a full page, which may come from a full buffer or from one long write.
    bool may_be_cut = false;
    bool more_waits = false;
    bool at_end = false;

    std::size_t size() const { return passed + bytes.size(); }
};

class StreamSource {
public:
    enum Kind { pipe, terminal };
    /// The descriptor must be non-blocking.
    StreamSource(ReadBuffer& buffer, Fd fd, Kind kind) : buffer_(buffer), fd_(std::move(fd)), kind_(kind) {}

    int fd() const { return fd_.get(); }
    bool is_open() const { return static_cast<bool>(fd_); }
    void close() { fd_.reset(); }
    /// How many bytes wait in a pipe; 0 for a terminal.
    std::size_t waiting() const;
    /// Whether a process is in the middle of a write to a terminal, as when it had to wait for room.
    bool is_being_written() const;
    /// What /proc/PID/fd shows for the other end.
    std::string writers_name() const;

    /// Takes up to `limit` of the `waiting` bytes. With a `splice_pipe`, all but the last block is spliced.
    Chunk take(std::size_t waiting, std::size_t limit, const Pipe* splice_pipe);
    /// Empties the splice pipe into memory: first `earlier` bytes, which are dropped, and then the chunk's.
    void read_back(Chunk& chunk, const Pipe& splice_pipe, std::size_t earlier);

private:
    std::size_t read_into(char* buffer, std::size_t size, Chunk& chunk);
    Chunk take_from_pipe(std::size_t waiting, std::size_t limit, const Pipe* splice_pipe);
    Chunk take_from_terminal(std::size_t limit);
    std::size_t take_last_block(char* buffer, Chunk& chunk);

    ReadBuffer& buffer_;
    Fd fd_;
    Kind kind_;
    std::size_t burst_ = 0;  ///< bytes taken since the source was last empty
};

}  // namespace iolaus
