// Reads mpiexec's stdin for ranks that cannot inherit it, no faster than they consume it.
#pragma once

#include <sys/types.h>

#include <string>

#include "base/paced_watch.hpp"
#include "base/worker.hpp"

namespace iolaus {

/// Input that no rank reads is left for the next command. A file's position moves only by what ranks read. The
/// start of a pipe is copied with tee(2), as a "sample", and is consumed only once a rank has read it.
class InputReader {
public:
    static constexpr std::size_t window = 2 << 20;
    static constexpr std::size_t largest_piece = 256 << 10;
    static constexpr std::size_t largest_sample = 4096;

    /// Empty `bytes` mean end of file.
    using Send = std::function<void(std::string bytes, bool is_sample)>;

    /// With several readers there is no sample, or one that never reads would keep the others waiting.
    InputReader(EventLoop& loop, int fd, bool has_one_reader, Send send);

    /// This many bytes in all have been handed to every rank that reads.
    void taken(std::uint64_t total);
    /// No rank reads any more, and they read this many bytes.
    void finish(std::uint64_t total);
    /// We may have become the terminal's foreground job.
    void reconsider() { await_input(); }

    /// Called before the end of input, where an error is its cause.
    std::function<void(int error)> on_error;

private:
    enum class Kind { file, pipe, terminal, socket };
    struct Reading;

    static Kind kind_of(int fd);
    void await_input(std::size_t just_read = 0);
    void read_input();
    void pass_on(Reading& reading);
    void consume_sample(std::uint64_t bytes);

    int fd_;
    Kind kind_;
    Send send_;
    off_t start_;
    std::uint64_t sent_ = 0;
    std::uint64_t taken_ = 0;
    bool sampling_;
    bool reading_ = false;
    bool ended_ = false;
    /// Not a PacedWatch: after a pause the input may be empty, so the thread would block and steal later input.
    Pace pace_{.pipes_left_to_grow = 1};
    PacedWatch readable_;
    Watch typed_;
    Worker worker_;
};

}  // namespace iolaus
