#include "launcher/tasks/pending_successes.hpp"

#include <utility>

namespace iolaus::tasks {

std::optional<AttemptRecord> PendingSuccesses::ended(std::uint32_t job_number, const AttemptRecord& record,
                                                     std::uint32_t used_streams) {
    Entry& entry = entries_[job_number];
    entry.unwritten_streams += used_streams;
    entry.record = record;
    return take_if_complete(job_number);
}

std::optional<AttemptRecord> PendingSuccesses::stream_written(std::uint32_t job_number) {
    --entries_[job_number].unwritten_streams;
    return take_if_complete(job_number);
}

std::optional<AttemptRecord> PendingSuccesses::take_if_complete(std::uint32_t job_number) {
    const Entry& entry = entries_.at(job_number);
    if (!entry.record || entry.unwritten_streams > 0) return std::nullopt;
    std::optional<AttemptRecord> record = std::move(entries_.extract(job_number).mapped().record);
    if (record->status != 0) record.reset();
    return record;
}

std::vector<AttemptRecord> PendingSuccesses::take_all() {
    std::vector<AttemptRecord> records;
    for (auto& [job_number, entry] : std::exchange(entries_, {})) {
        if (entry.record && entry.record->status == 0) records.push_back(std::move(*entry.record));
    }
    return records;
}

}  // namespace iolaus::tasks
