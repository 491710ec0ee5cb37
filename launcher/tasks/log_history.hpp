// What earlier runs have done, and which lines of the task file --resume therefore skips.
#pragma once

#include <deque>

#include "launcher/tasks/log_records.hpp"

namespace iolaus::tasks {

/// A set of line numbers, at a bit for each.
class LineSet {
public:
    void add(std::uint32_t line);
    bool contains(std::uint32_t line) const { return line < bits_.size() && bits_[line]; }
    std::uint32_t size() const { return size_; }

private:
    std::vector<bool> bits_;
    std::uint32_t size_ = 0;
};

struct LogHistory {
    struct Success {
        std::uint64_t command_hash = 0;
        std::uint32_t line = 0;
        bool is_matched = false;
    };

    /// Since the last run without --resume, which began the work afresh.
    std::deque<Success> successes;
    std::uint32_t runs = 0;
    std::uint32_t damaged_lines = 0;
};

/// Throws Error for a log of a later version.
LogHistory read_history(BlockSource log, const std::string& path);

/// Each success stands for one line with the same text. Repeated commands can differ by IOLAUS_TASK, so it goes
/// to its own line if that still has the text, and otherwise to the first such line that has no success.
LineSet find_finished_lines(TaskFile& file, std::deque<LogHistory::Success> successes);

}  // namespace iolaus::tasks
