// A sink for pipes and sockets, which can be written without blocking, and so from the loop.
#pragma once

#include <optional>

#include "base/fd.hpp"
#include "iofwd/sink.hpp"

namespace iolaus {

/// Only the kernel buffers output. The sink keeps just the rest of the chunk that filled that buffer.
class DirectSink final : public OutputSink {
public:
    enum Kind { pipe, socket };
    /// A pipe must be non-blocking; a socket may be either.
    DirectSink(EventLoop& loop, Fd fd, Kind kind);

    const Pipe* splice_pipe() override;
    void commit_spliced(std::size_t bytes) override;

private:
    bool accepts_more() const override { return backlog() == 0; }
    std::size_t backlog() const override { return in_splice_pipe_ + rest_.size() - rest_sent_; }
    void enqueue(std::string_view file, std::string_view bytes) override;
    void discard() override;

    void grow_output_pipe();
    std::size_t count_sent(ssize_t result);
    std::size_t send_some(std::string_view bytes);
    void empty_splice_pipe();
    void resume();

    Fd fd_;
    Kind kind_;
    bool was_grown_ = false;
    std::optional<Pipe> splice_pipe_;
    std::size_t in_splice_pipe_ = 0;  ///< these bytes go first
    std::string rest_;
    std::size_t rest_sent_ = 0;
    Watch writable_;
};

}  // namespace iolaus
