// The log as a file: locked for one run, only ever appended to, and written off the loop.
#pragma once

#include "base/error.hpp"
#include "base/worker.hpp"
#include "launcher/tasks/log_history.hpp"

namespace iolaus::tasks {

class LogFile {
public:
    /// Opens and locks the log. Throws Error if it cannot be written, is in use, or is some other file.
    explicit LogFile(std::string path);

    const std::string& path() const { return path_; }
    const std::vector<std::string>& warnings() const { return warnings_; }
    LogHistory read_history() const;

    // These may block, and return why they failed.
    std::optional<Error> append(std::string_view records) const;
    /// Waits until the records would survive a crash of this host. NFS may report a full disk only here.
    std::optional<Error> sync() const;
    /// Writes the run's own record, on a new line if the last one was torn. Throws Error.
    void begin_run(const RunRecord& run) const;

private:
    void lock();

    std::string path_;
    Fd fd_;
    bool is_regular_ = false;
    bool was_empty_ = true;
    bool is_torn_ = false;
    std::vector<std::string> warnings_;
};

/// Each record is written as soon as it is known, so that `kill -9` loses none, and those that come during a
/// write share the next one. The file is synced at most every ten seconds, which spares a file server.
class LogWriter {
public:
    /// `on_written` is called after each write. After the first error, nothing more is written.
    LogWriter(EventLoop& loop, std::shared_ptr<const LogFile> file,
              std::function<void(const std::optional<Error>&)> on_written);

    void add(const AttemptRecord& record);
    /// Whether records wait for an earlier write. No task should start then, so that a kill loses few records.
    bool is_behind() const { return !unwritten_.empty(); }
    /// Writes and syncs all that is left.
    void flush();
    bool is_idle() const { return !is_writing_; }
    /// From now on, a write fails if it takes more than 3 s.
    void bound_wait();

    /// A write has taken 5 s so far.
    Callback on_slow;

private:
    void write_next();
    void await_write();
    void write_is_overdue();
    void write_ended(const std::optional<Error>& error);

    std::shared_ptr<const LogFile> file_;
    std::function<void(const std::optional<Error>&)> on_written_;
    std::string unwritten_;
    bool is_writing_ = false;
    bool wants_sync_ = false;
    bool has_failed_ = false;
    bool wait_is_bounded_ = false;
    Timer sync_timer_;
    Timer overdue_;
    Worker worker_;
};

}  // namespace iolaus::tasks
