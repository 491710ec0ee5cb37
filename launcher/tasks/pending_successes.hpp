// Holds back the record of a task that succeeded until its output has been written. Otherwise --resume would
// skip a task whose output was lost to a full disk, a stalled reader, a lost host or a kill.
#pragma once

#include <map>

#include "launcher/tasks/log_records.hpp"
#include "launcher/tasks/task_queue.hpp"

namespace iolaus::tasks {

struct EndedAttempt {
    QueuedTask queued;
    HostId host = 0;
    AttemptRecord record;
};

/// An attempt's end and the writing of its streams are reported in any order. Whichever call completes an
/// attempt that succeeded returns its record.
class PendingSuccesses {
public:
    std::optional<AttemptRecord> ended(std::uint32_t job_number, EndedAttempt attempt,
                                       std::uint32_t used_streams);
    std::optional<AttemptRecord> stream_written(std::uint32_t job_number);

    /// Marks the attempts of these hosts as lost. Their output may still arrive.
    void hosts_lost(const RangeSet& hosts);
    bool has_lost_attempts() const;
    // These give up on the output, and return the attempts as failures.
    std::vector<EndedAttempt> take_lost() { return take(/*only_lost=*/true); }
    std::vector<EndedAttempt> take_all() { return take(/*only_lost=*/false); }

private:
    struct Entry {
        std::int64_t unwritten_streams = 0;  ///< below 0 if streams are written before the attempt ends
        std::optional<EndedAttempt> attempt;

        bool is_success() const { return attempt && attempt->record.status == 0; }
        bool is_lost_success() const { return is_success() && attempt->record.was_lost; }
    };

    std::optional<AttemptRecord> take_if_complete(std::uint32_t job_number);
    std::vector<EndedAttempt> take(bool only_lost);

    std::map<std::uint32_t, Entry> entries_;
};

}  // namespace iolaus::tasks
