// A sink for files and terminals, where any write may block, and so is left to a thread.
#pragma once

#include <map>
#include <set>

#include "base/worker.hpp"
#include "iofwd/sink.hpp"

namespace iolaus {

struct FileWrite {
    std::string bytes;
    bool truncates = false;
};

/// By file name.
using Batch = std::map<std::string, FileWrite, std::less<>>;

struct WriteFailure {
    int error = 0;  ///< 0: none
    std::string file;
};

/// One batch fills while the thread writes the other.
class ThreadedSink final : public OutputSink {
public:
    enum Kind {
        file,  ///< small writes are gathered into large ones
        device,  ///< somebody may be watching: it is written at once, and little is kept
    };
    /// Runs on the thread. `is_last` says that this may be the final batch.
    using WriteBatch = std::function<WriteFailure(const Batch& batch, bool is_last)>;

    ThreadedSink(EventLoop& loop, WriteBatch write_batch, Kind kind);
    void flush_soon() override;
    void keep_existing_files() override { truncates_files_ = false; }

private:
    bool accepts_more() const override;
    std::size_t backlog() const override;
    void enqueue(std::string_view name, std::string_view bytes) override;
    void discard() override;

    void write_if_due();

    std::shared_ptr<const WriteBatch> write_batch_;
    Kind kind_;
    bool truncates_files_ = true;
    std::set<std::string> truncated_;
    Batch filling_;
    std::size_t filling_size_ = 0;
    std::size_t filling_names_size_ = 0;
    std::size_t writing_size_ = 0;
    bool is_urgent_ = false;  ///< the batch that is filling must be written without delay
    bool unconfirmed_ = false;  ///< bytes have been written since the files were last closed
    Timer gathering_;
    Worker worker_;
};

}  // namespace iolaus
