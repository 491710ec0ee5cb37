#include "launcher/tasks/log_history.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::tasks {
namespace {

using Success = LogHistory::Success;

Success success_of(const Task& task) {
    return {.command_hash = std::hash<std::string>()(task.command), .line = task.line};
}

bool by_command_and_line(const Success& left, const Success& right) {
    return std::pair(left.command_hash, left.line) < std::pair(right.command_hash, right.line);
}

}  // namespace

void LineSet::add(std::uint32_t line) {
    if (contains(line)) return;
    if (line >= bits_.size()) bits_.resize(std::size_t{line} + 1);
    bits_[line] = true;
    ++size_;
}

LogHistory read_history(BlockSource log, const std::string& path) {
    LogHistory history;
    LineReader lines(std::move(log), longest_record);
    while (const auto line = lines.next()) {
        const ParsedRecord record = parse_record(*line);
        if (record.run) {
            if (record.run->version > log_version)
                fail("the log {} has version {}, and this Iolaus reads version {}; use a newer one, or --log",
                     path, record.run->version, log_version);
            ++history.runs;
            if (!record.run->resumes) history.successes.clear();
        } else if (record.attempt && record.attempt->task.line <= most_task_lines) {
            if (record.attempt->status == 0) history.successes.push_back(success_of(record.attempt->task));
        } else if (!trim(*line).empty()) {
            ++history.damaged_lines;
        }
    }
    return history;
}

LineSet find_finished_lines(TaskFile& file, std::deque<Success> successes) {
    LineSet finished;
    if (successes.empty()) return finished;
    std::sort(successes.begin(), successes.end(), by_command_and_line);
    while (const auto task = file.next()) {
        const Success wanted = success_of(*task);
        const auto own = std::lower_bound(successes.begin(), successes.end(), wanted, by_command_and_line);
        if (own == successes.end() || by_command_and_line(wanted, *own)) continue;
        own->is_matched = true;
        finished.add(task->line);
    }
    file.rewind();

    // The others are taken from the front of each command's run, so a binary search finds the next one.
    std::erase_if(successes, [](const Success& success) { return success.is_matched; });
    while (const auto task = successes.empty() ? std::nullopt : file.next()) {
        if (finished.contains(task->line)) continue;
        const std::uint64_t hash = success_of(*task).command_hash;
        const auto moved =
            std::partition_point(successes.begin(), successes.end(), [&](const Success& success) {
                return success.command_hash < hash || (success.command_hash == hash && success.is_matched);
            });
        if (moved == successes.end() || moved->command_hash != hash) continue;
        moved->is_matched = true;
        finished.add(task->line);
    }
    file.rewind();
    return finished;
}

}  // namespace iolaus::tasks
