// The format of the log: JSON Lines, with one record for each run and one for each attempt.
#pragma once

#include <chrono>

#include "launcher/tasks/task_file.hpp"

namespace iolaus::tasks {

constexpr int log_version = 1;
/// JSON takes up to six bytes for a byte of a command, and the hexadecimal copy two more.
constexpr std::size_t longest_record = 16 * longest_command;

using WallTime = std::chrono::system_clock::time_point;

struct RunRecord {
    int version = log_version;
    bool resumes = false;
    std::string file;
    WallTime start;
};

struct AttemptRecord {
    Task task;
    std::uint32_t attempt = 0;
    int status = 0;
    std::vector<std::string> hosts;
    WallTime start;
    double wall_seconds = 0;
    double cpu_seconds = 0;
    std::uint64_t max_rss_bytes = 0;
    std::string output;  ///< under --output-dir, its files without .out and .err
    std::string cause;  ///< of a failure, where the status does not tell it
    bool was_interrupted = false;  ///< it was passed a request to stop
    bool was_lost = false;  ///< a host failed, and not the task
};

/// Each ends with a newline.
std::string format_record(const RunRecord& run);
std::string format_record(const AttemptRecord& record);

/// What --resume needs of one line of the log. A damaged line gives neither member.
struct ParsedRecord {
    std::optional<RunRecord> run;
    std::optional<AttemptRecord> attempt;
};
ParsedRecord parse_record(std::string_view line);

}  // namespace iolaus::tasks
