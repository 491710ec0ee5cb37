#include "launcher/tasks/tally.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"

namespace iolaus::tasks {
namespace {

constexpr std::size_t most_named_failures = 10;

std::string describe_failure(const AttemptRecord& record) {
    constexpr std::size_t shown_bytes = 100;
    std::string_view command = record.task.command;
    std::size_t end = std::min(shown_bytes, command.size());
    const auto continues_a_character = [](char byte) { return (byte & 0xc0) == 0x80; };
    while (end > 0 && end < command.size() && continues_a_character(command[end])) --end;
    return fmt::format("line {} failed{} on {} with status {}{}: {}{}", record.task.line,
                       record.attempt > 0 ? fmt::format(" {} times, last", record.attempt + 1) : "",
                       fold_host_names(record.hosts), record.status,
                       record.cause.empty() ? "" : " (" + printable(record.cause) + ")",
                       printable(command.substr(0, end)), end < command.size() ? "..." : "");
}

}  // namespace

std::string describe_seconds(double seconds) {
    if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
    const long whole = std::lround(seconds);
    if (whole < 60) return fmt::format("{} s", whole);
    if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
    return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

void Tally::add(const AttemptRecord& record, bool is_last) {
    task_seconds_ += record.wall_seconds;
    if (record.status == 0) {
        ++succeeded_;
        if (record.was_interrupted) succeeded_after_signal_.add(record.task.line);
    } else if (record.was_interrupted) {
        ++interrupted_;
    } else if (is_last) {
        ++failed_;
        if (first_failures_.size() < most_named_failures) first_failures_.push_back(describe_failure(record));
    }
}

std::string Tally::progress(std::size_t running) const {
    const std::uint32_t ended = succeeded_ + failed_;
    std::string text = fmt::format("{}/{} done, {} running", skipped_ + ended, total_, running);
    if (failed_ > 0) text += fmt::format(", {} failed", failed_);
    if (ended == 0 || running == 0) return text;
    // The running tasks are taken to be half done, and the others to go on as many at a time.
    const double rounds = (total_ - skipped_ - ended) / static_cast<double>(running) - 0.5;
    return text + fmt::format(", about {} left", describe_seconds(rounds * task_seconds_ / ended));
}

std::string Tally::summary(const Run& run) const {
    std::vector<std::string> lines = first_failures_;
    if (failed_ > first_failures_.size())
        lines.push_back(fmt::format("{} more failed; see {}", failed_ - first_failures_.size(), run.log));
    if (!succeeded_after_signal_.empty()) {
        lines.push_back(
            fmt::format("these lines exited with 0 after the signal, so --resume will skip them: {}",
                        succeeded_after_signal_.text()));
    }
    std::string counts = fmt::format("{}: {} succeeded", counted(total_, "task"), succeeded_);
    const std::pair<std::uint32_t, std::string_view> others[] = {{skipped_, "done earlier"},
                                                                 {failed_, "failed"},
                                                                 {interrupted_, "interrupted"},
                                                                 {left() - failed_ - interrupted_, "not run"}};
    for (const auto& [count, outcome] : others) {
        if (count > 0) counts += fmt::format(", {} {}", count, outcome);
    }
    if (run.slots > 0) {
        counts += fmt::format("; {} on {}, {:.0f}% busy", describe_seconds(run.seconds),
                              counted(run.slots, "slot"), 100 * run.busy_share);
    }
    lines.push_back(counts);
    if (left() > 0)
        lines.push_back(fmt::format("to run the other {}: {}", left(), printable(run.resume_command)));
    return join(lines, "\n");
}

}  // namespace iolaus::tasks
