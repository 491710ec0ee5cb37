// Holds back the record of a task that succeeded until its output has been written. Otherwise --resume would
// skip a task whose output was lost to a full disk, a stalled reader or a kill.
#pragma once

#include <map>

#include "launcher/tasks/log_records.hpp"

namespace iolaus::tasks {

/// An attempt's end and the writing of its streams are reported in any order. Whichever call completes an
/// attempt that succeeded returns its record.
class PendingSuccesses {
public:
    std::optional<AttemptRecord> ended(std::uint32_t job_number, const AttemptRecord& record,
                                       std::uint32_t used_streams);
    std::optional<AttemptRecord> stream_written(std::uint32_t job_number);
    /// No more output will be written. Returns the records that still wait.
    std::vector<AttemptRecord> take_all();

private:
    struct Entry {
        std::int64_t unwritten_streams = 0;  ///< below 0 if streams are written before the attempt ends
        std::optional<AttemptRecord> record;  ///< set when it has ended
    };

    std::optional<AttemptRecord> take_if_complete(std::uint32_t job_number);

    std::map<std::uint32_t, Entry> entries_;
};

}  // namespace iolaus::tasks
