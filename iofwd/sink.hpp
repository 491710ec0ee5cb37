// Where output ends: one of mpiexec's own descriptors, or named files.
#pragma once

#include <sys/types.h>

#include <memory>

#include "base/event_loop.hpp"
#include "iofwd/outlet.hpp"

namespace iolaus {

/// After a failure a sink drops all that it is given, so that ranks are never left waiting for it.
class OutputSink : public Outlet {
public:
    bool has_room() const final { return broken_ || accepts_more(); }
    void write(std::string_view file, std::string_view bytes) final;
    /// A message of our own, on a line of its own. Losing it fails nothing.
    void say(std::string_view text);
    /// From now on, a file is appended to even when it is first written to.
    virtual void keep_existing_files() {}
    /// Nothing is left to write.
    bool drained() const { return broken_ || backlog() == 0; }

    /// Running totals of the bytes given to it, and of those that have been written. Spliced bytes are left
    /// out.
    std::uint64_t bytes_given() const { return given_; }
    std::uint64_t bytes_written() const { return written_; }

    /// From now on, output is dropped if the reader takes nothing for 3 s.
    void bound_wait();
    /// All ranks have exited: writes are no longer gathered, and progress no longer extends the 3 s limit.
    void end_input();
    /// How many bytes were dropped because of that limit.
    std::uint64_t abandoned_bytes() const { return error_ == 0 ? dropped_ : 0; }

    /// Called once, when a rank's output is first lost to an error. `file` is empty for a descriptor.
    std::function<void(int error, const std::string& file)> on_failure;
    /// Called after writes that did not complete at once.
    Callback on_progress;
    Callback on_drained;

protected:
    explicit OutputSink(EventLoop& loop);

    virtual bool accepts_more() const = 0;
    virtual std::size_t backlog() const = 0;
    virtual void enqueue(std::string_view file, std::string_view bytes) = 0;
    /// Drops the output that has not been written, and stops waiting for the reader.
    virtual void discard() = 0;

    bool broken() const { return broken_; }
    bool input_has_ended() const { return input_has_ended_; }
    /// Subclasses call this from the loop after they have written some bytes.
    void progressed();
    void failed(int error, const std::string& file = "");

private:
    void accept(std::string_view file, std::string_view bytes);
    void count_written();
    void await_reader();
    void give_up();
    void report_loss();

    bool broken_ = false;
    int error_ = 0;
    std::string failed_file_;
    std::uint64_t given_ = 0;
    std::uint64_t written_ = 0;
    std::uint64_t dropped_ = 0;
    bool holds_rank_output_ = false;
    bool carried_rank_output_ = false;
    bool at_line_start_ = true;
    bool wait_is_bounded_ = false;
    bool input_has_ended_ = false;
    Timer timeout_;
    Wakeup after_breaking_;
};

/// The best kind of sink for an inherited descriptor, whose flags it leaves as they are.
std::unique_ptr<OutputSink> make_descriptor_sink(EventLoop& loop, int fd);
/// Each file is truncated when it is first written to.
std::unique_ptr<OutputSink> make_file_sink(EventLoop& loop, mode_t mode, bool make_missing_directories);

}  // namespace iolaus
