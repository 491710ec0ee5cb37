#include "iofwd/sink.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "iofwd/direct_sink.hpp"
#include "iofwd/named_files.hpp"
#include "iofwd/threaded_sink.hpp"

namespace iolaus {
namespace {

constexpr Duration stalled_reader_timeout = std::chrono::seconds(3);

/// Reopening a pipe lets us set O_NONBLOCK privately. It fails for another user's pipe, or without /proc.
Fd reopen_nonblocking(int pipe) {
    if ((fcntl(pipe, F_GETFL) & O_ACCMODE) == O_RDONLY) return {};
    return Fd(open(fmt::format("/proc/self/fd/{}", pipe).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace

OutputSink::OutputSink(EventLoop& loop)
    : timeout_(loop, [this] { give_up(); }), after_breaking_(loop, [this] { progressed(); }) {}

void OutputSink::write(std::string_view file, std::string_view bytes) {
    holds_rank_output_ = carried_rank_output_ = true;
    if (broken_) {
        given_ += bytes.size();
        dropped_ += bytes.size();
        report_loss();
        return;
    }
    if (!bytes.empty()) at_line_start_ = bytes.back() == '\n';
    accept(file, bytes);
    await_reader();
}

void OutputSink::say(std::string_view text) {
    if (broken_ || text.empty()) return;
    accept("", at_line_start_ ? std::string(text) : "\n" + std::string(text));
    at_line_start_ = true;
    flush_soon();
    await_reader();
}

void OutputSink::accept(std::string_view file, std::string_view bytes) {
    given_ += bytes.size();
    enqueue(file, bytes);
    count_written();
}

void OutputSink::count_written() {
    if (!broken_) written_ = given_ - std::min<std::uint64_t>(backlog(), given_);
}

void OutputSink::bound_wait() {
    wait_is_bounded_ = true;
    await_reader();
}

void OutputSink::end_input() {
    input_has_ended_ = true;
    flush_soon();
}

void OutputSink::await_reader() {
    if (drained()) {
        holds_rank_output_ = false;
    } else if (wait_is_bounded_ && !timeout_.active()) {
        timeout_.start(stalled_reader_timeout);
    }
}

void OutputSink::progressed() {
    count_written();
    if (on_progress) on_progress();
    if (wait_is_bounded_ && (!input_has_ended_ || drained())) timeout_.stop();
    await_reader();
    offer_room();
    if (drained() && on_drained) on_drained();
}

void OutputSink::failed(int error, const std::string& file) {
    error_ = error;
    failed_file_ = file;
    give_up();
    // A file system may report the failure of an earlier write.
    if (holds_rank_output_ || (carried_rank_output_ && error != EPIPE && error != ECONNRESET)) report_loss();
}

void OutputSink::give_up() {
    if (holds_rank_output_) dropped_ += backlog();
    broken_ = true;
    discard();
    timeout_.stop();
    after_breaking_.start();
}

void OutputSink::report_loss() {
    if (error_ != 0 && on_failure) std::exchange(on_failure, nullptr)(error_, failed_file_);
}

std::unique_ptr<OutputSink> make_descriptor_sink(EventLoop& loop, int fd) {
    struct stat status {};
    if (fstat(fd, &status) != 0) status.st_mode = 0;  // the first write will report it
    if (S_ISSOCK(status.st_mode)) return std::make_unique<DirectSink>(loop, duplicate(fd), DirectSink::socket);
    if (Fd own = S_ISFIFO(status.st_mode) ? reopen_nonblocking(fd) : Fd()) {
        return std::make_unique<DirectSink>(loop, std::move(own), DirectSink::pipe);
    }
    const auto write_batch = [fd](const Batch& batch, bool is_last) {
        int error = batch.empty() ? 0 : write_all(fd, batch.begin()->second.bytes);
        // NFS reports a full disk only when a descriptor is closed.
        if (const int copy = is_last && error == 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1; copy >= 0) {
            if (close(copy) != 0) error = errno;
        }
        return WriteFailure{.error = error};
    };
    return std::make_unique<ThreadedSink>(loop, write_batch,
                                          S_ISREG(status.st_mode) ? ThreadedSink::file : ThreadedSink::device);
}

std::unique_ptr<OutputSink> make_file_sink(EventLoop& loop, mode_t mode, bool make_missing_directories) {
    const auto write_batch = [files = std::make_shared<NamedFiles>(mode, make_missing_directories)](
                                 const Batch& batch, bool is_last) { return files->write(batch, is_last); };
    return std::make_unique<ThreadedSink>(loop, write_batch, ThreadedSink::file);
}

}  // namespace iolaus
