// The list of commands that `iolaus tasks` runs.
#pragma once

#include <cstdint>
#include <vector>

#include "base/fd.hpp"
#include "launcher/tasks/line_reader.hpp"

namespace iolaus::tasks {

/// Linux's limit on one argument, since the shell gets the command as one.
constexpr std::size_t longest_command = (128 << 10) - 1;
constexpr std::uint32_t most_task_lines = 10'000'000;
constexpr std::uint64_t largest_task_file = std::uint64_t{1} << 30;

struct Task {
    std::uint32_t line = 0;  ///< from 1
    std::string command;
};

/// The whole file is checked before any task starts. Tasks then come from a private copy on disk, so the file
/// may be a pipe, may be edited during the run, and takes no memory.
class TaskFile {
public:
    /// "-" is standard input. Throws Error for a file that cannot be read or is not a list of commands.
    explicit TaskFile(const std::string& path);

    std::uint32_t task_count() const { return task_count_; }
    const std::vector<std::string>& warnings() const { return warnings_; }

    std::optional<Task> next();
    /// Makes next() begin again with the first task.
    void rewind();

private:
    void copy_commands(LineReader lines, const std::string& path);
    void append_to_copy(std::string_view text);

    Fd copy_;  ///< it has a line for each of the file's, which is empty for a comment
    std::optional<LineReader> reader_;
    std::uint32_t line_ = 0;
    std::uint32_t task_count_ = 0;
    std::vector<std::string> warnings_;
};

}  // namespace iolaus::tasks
