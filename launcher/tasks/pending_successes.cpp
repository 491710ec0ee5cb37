#include "launcher/tasks/pending_successes.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace iolaus::tasks {

std::optional<AttemptRecord> PendingSuccesses::ended(std::uint32_t job_number, EndedAttempt attempt,
                                                     std::uint32_t used_streams) {
    Entry& entry = entries_[job_number];
    entry.unwritten_streams += used_streams;
    entry.attempt = std::move(attempt);
    return take_if_complete(job_number);
}

std::optional<AttemptRecord> PendingSuccesses::stream_written(std::uint32_t job_number) {
    --entries_[job_number].unwritten_streams;
    return take_if_complete(job_number);
}

std::optional<AttemptRecord> PendingSuccesses::take_if_complete(std::uint32_t job_number) {
    const Entry& entry = entries_.at(job_number);
    if (!entry.attempt || entry.unwritten_streams > 0) return std::nullopt;
    AttemptRecord record = entry.attempt->record;
    entries_.erase(job_number);
    if (record.status != 0) return std::nullopt;
    record.was_lost = false;
    return record;
}

void PendingSuccesses::hosts_lost(const RangeSet& hosts) {
    for (auto& [job_number, entry] : entries_) {
        if (entry.attempt && hosts.contains(entry.attempt->host)) entry.attempt->record.was_lost = true;
    }
}

bool PendingSuccesses::has_lost_attempts() const {
    return std::ranges::any_of(entries_, [](const auto& entry) { return entry.second.is_lost_success(); });
}

std::vector<EndedAttempt> PendingSuccesses::take(bool only_lost) {
    std::vector<EndedAttempt> failures;
    std::erase_if(entries_, [&](const auto& numbered) {
        const Entry& entry = numbered.second;
        if (!(only_lost ? entry.is_lost_success() : entry.is_success())) return false;
        AttemptRecord& record = failures.emplace_back(*entry.attempt).record;
        record.status = exit_status::refused;
        record.cause = "its output was lost";
        return true;
    });
    return failures;
}

}  // namespace iolaus::tasks
