// Counts how tasks end, and words the progress line and the summary.
#pragma once

#include "base/ranges.hpp"
#include "launcher/tasks/log_records.hpp"

namespace iolaus::tasks {

/// "0.4 s", "12 min 5 s", "3 h 20 min".
std::string describe_seconds(double seconds);

class Tally {
public:
    /// `skipped` of the tasks succeeded in earlier runs.
    Tally(std::uint32_t total, std::uint32_t skipped) : total_(total), skipped_(skipped) {}

    /// `is_last` says that the task will not be tried again in this run.
    void add(const AttemptRecord& record, bool is_last);

    std::uint32_t failed() const { return failed_; }
    /// The tasks that --resume would run.
    std::uint32_t left() const { return total_ - skipped_ - succeeded_; }

    std::string progress(std::size_t running) const;

    struct Run {
        double seconds = 0;
        std::uint64_t slots = 0;
        double busy_share = 0;  ///< of the slots' time
        std::string log;
        std::string resume_command;
    };
    std::string summary(const Run& run) const;

private:
    std::uint32_t total_;
    std::uint32_t skipped_;
    std::uint32_t succeeded_ = 0;
    std::uint32_t failed_ = 0;
    std::uint32_t interrupted_ = 0;
    double task_seconds_ = 0;  ///< of all attempts
    std::vector<std::string> first_failures_;
    RangeSet succeeded_after_signal_;
};

}  // namespace iolaus::tasks
