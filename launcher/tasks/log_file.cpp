#include "launcher/tasks/log_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/files.hpp"

namespace iolaus::tasks {
namespace {

constexpr Duration sync_interval = std::chrono::seconds(10);

/// The start of a record, of which a kill may have left just the first byte, or the zeros that a crash leaves.
/// An editor may have put a byte order mark or blank lines before it.
bool begins_as_a_log(std::string_view start) {
    start.remove_prefix(std::min(start.find_first_not_of("\ufeff\r\n "), start.size()));
    start = start.substr(0, 2);
    return start.empty() || start == "{" || start == "{\"" || start == "{\n" || start.starts_with('\0');
}

}  // namespace

LogFile::LogFile(std::string path)
    : path_(std::move(path)), fd_(open_to_write(path_, O_RDWR | O_APPEND, 0666)) {
    if (!fd_) fail("cannot write the log {}: {}; name another with --log", path_, error_text(errno));
    struct stat status {};
    is_regular_ = fstat(fd_.get(), &status) == 0 && S_ISREG(status.st_mode);
    if (!is_regular_) return;
    lock();
    // Taking the lock also makes an NFS client refresh the file's size.
    if (fstat(fd_.get(), &status) != 0) fail_errno("cannot read the log {}", path_);
    was_empty_ = status.st_size == 0;
    if (was_empty_) return;
    std::array<char, 64> start{};
    char last = 0;
    const ssize_t count = pread(fd_.get(), start.data(), start.size(), 0);
    if (count < 0 || pread(fd_.get(), &last, 1, status.st_size - 1) < 0)
        fail_errno("cannot read the log {}", path_);
    if (!begins_as_a_log({start.data(), static_cast<std::size_t>(count)}))
        fail("{} exists, and is not a log of iolaus tasks; move it, or name another log with --log", path_);
    is_torn_ = last != '\n';
}

void LogFile::lock() {
    if (flock(fd_.get(), LOCK_EX | LOCK_NB) == 0) return;
    if (errno == EWOULDBLOCK)
        fail("another run is using the log {}; wait for it to end, or name another log with --log", path_);
    // Lustre without the flock option has no locks, nor has NFS without its lock service.
    warnings_.push_back(fmt::format("cannot lock the log {}: {}; make sure that no other run uses it", path_,
                                    error_text(errno)));
}

LogHistory LogFile::read_history() const {
    return was_empty_ ? LogHistory() : tasks::read_history(blocks_of(fd_.get(), "the log " + path_), path_);
}

std::optional<Error> LogFile::append(std::string_view records) const {
    const int error = write_all(fd_.get(), records);
    if (error == 0) return std::nullopt;
    return Error(fmt::format("cannot write the log {}: {}", path_, error_text(error)));
}

std::optional<Error> LogFile::sync() const {
    if (!is_regular_ || fdatasync(fd_.get()) == 0 || errno == EINVAL) return std::nullopt;
    return Error(fmt::format("cannot write the log {}: {}", path_, error_text(errno)));
}

void LogFile::begin_run(const RunRecord& run) const {
    if (const auto error = append((is_torn_ ? "\n" : "") + format_record(run))) throw Error(*error);
    if (const auto error = sync()) throw Error(*error);
}

LogWriter::LogWriter(EventLoop& loop, std::shared_ptr<const LogFile> file,
                     std::function<void(const std::optional<Error>&)> on_written)
    : file_(std::move(file)),
      on_written_(std::move(on_written)),
      sync_timer_(loop, [this] { flush(); }),
      overdue_(loop, [this] { write_is_overdue(); }),
      worker_(loop) {}

void LogWriter::add(const AttemptRecord& record) {
    if (has_failed_) return;
    unwritten_ += format_record(record);
    if (!sync_timer_.active()) sync_timer_.start(sync_interval);
    write_next();
}

void LogWriter::flush() {
    sync_timer_.stop();
    wants_sync_ = true;
    write_next();
}

void LogWriter::write_next() {
    if (is_writing_ || has_failed_ || (unwritten_.empty() && !wants_sync_)) return;
    is_writing_ = true;
    await_write();
    const auto error = std::make_shared<std::optional<Error>>();
    worker_.run(
        [file = file_, records = std::exchange(unwritten_, {}), syncs = std::exchange(wants_sync_, false),
         error] {
            *error = file->append(records);
            if (!*error && syncs) *error = file->sync();
        },
        [this, error] { write_ended(*error); });
}

void LogWriter::bound_wait() {
    if (!std::exchange(wait_is_bounded_, true) && is_writing_) await_write();
}

void LogWriter::await_write() {
    overdue_.start(std::chrono::seconds(wait_is_bounded_ ? 3 : 5));
}

void LogWriter::write_is_overdue() {
    if (!wait_is_bounded_) return on_slow();
    write_ended(Error(fmt::format("cannot write the log {} in 3 s; a file system may hang", file_->path())));
}

void LogWriter::write_ended(const std::optional<Error>& error) {
    if (has_failed_) return;  // We had given up on this write.
    overdue_.stop();
    is_writing_ = false;
    has_failed_ = error.has_value();
    if (has_failed_) unwritten_.clear();
    write_next();
    on_written_(error);
}

}  // namespace iolaus::tasks
