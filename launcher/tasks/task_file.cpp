#include "launcher/tasks/task_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/temporary_file.hpp"
#include "base/text.hpp"

namespace iolaus::tasks {
namespace {

/// Editors leave these at the ends of lines, where the user cannot see them: white space, the carriage return
/// and end-of-file mark of Windows, byte order marks, and the no-break and zero-width spaces of web pages.
constexpr std::string_view invisible[] = {" ", "\t", "\r", "\f", "\v", "\x1a", "\ufeff", "\u00a0", "\u200b"};

std::string_view without_invisible_ends(std::string_view line) {
    for (std::size_t before = SIZE_MAX; line.size() < before;) {
        before = line.size();
        for (const std::string_view character : invisible) {
            if (line.starts_with(character)) line.remove_prefix(character.size());
            if (line.ends_with(character)) line.remove_suffix(character.size());
        }
    }
    return line;
}

bool ends_with_continuation(std::string_view command) {
    const std::size_t backslashes = command.size() - (command.find_last_not_of('\\') + 1);
    return backslashes % 2 == 1;
}

bool ends_in_background(std::string_view command) {
    return command.ends_with('&') && !command.ends_with("&&") && !command.ends_with("\\&");
}

[[noreturn]] void refuse_size(const std::string& path) {
    fail("the task file {} is larger than the limit of {} GiB; split it", path, largest_task_file >> 30);
}

/// A carriage return ends a line only in a file that has no newlines but a final one, as spreadsheets on a Mac
/// save it. Elsewhere it may be a part of a command.
bool has_only_returns(std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
    return text.find('\r') != text.npos && text.find('\n') == text.npos;
}

BlockSource checked_text(BlockSource source, const std::string& path) {
    return [source = std::move(source), path, size = std::uint64_t{0}, uses_returns = false]() mutable {
        std::string block = source();
        if (block.find('\0') != std::string::npos)
            fail("{} is a binary file; give a text file with one command on each line, saved as UTF-8", path);
        if (size == 0) uses_returns = has_only_returns(block);
        if (uses_returns) std::replace(block.begin(), block.end(), '\r', '\n');
        size += block.size();
        if (size > largest_task_file) refuse_size(path);
        return block;
    };
}

}  // namespace

TaskFile::TaskFile(const std::string& path) {
    const Fd file = path == "-" ? duplicate(STDIN_FILENO) : Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0) fail_errno("cannot read the task file {}", path);
    if (static_cast<std::uint64_t>(status.st_size) > largest_task_file) refuse_size(path);
    copy_ = open_temporary_file();
    if (!copy_) fail_errno("cannot make a temporary file; set TMPDIR to a directory that you can write to");

    const std::string name = "the task file " + path;
    constexpr std::size_t room_for_line_end = 1;
    copy_commands(
        {checked_text(as_utf8(blocks_of(file.get(), name), name), path), longest_command + room_for_line_end},
        path);
    rewind();
}

void TaskFile::copy_commands(LineReader lines, const std::string& path) {
    constexpr std::size_t write_size = 64 << 10;
    std::string unwritten;
    for (std::uint32_t number = 1; const auto line = lines.next(); ++number) {
        if (number > most_task_lines)
            fail("the task file {} has more than the limit of {} lines; split it", path, most_task_lines);
        if (line->size() - (line->ends_with('\r') ? 1 : 0) > longest_command)
            fail("{}:{}: the line is longer than the limit of {} bytes; put the command in a script", path,
                 number, longest_command);
        const std::string_view command = without_invisible_ends(*line);
        if (!command.empty() && !command.starts_with('#')) {
            if (ends_with_continuation(command))
                fail(
                    "{}:{}: the line ends with a backslash, but each line is a task of its own; join the lines",
                    path, number);
            if (warnings_.empty() && ends_in_background(command))
                warnings_.push_back(fmt::format(
                    "{}:{}: a line that ends with & succeeds whatever its command does; remove the &", path,
                    number));
            unwritten += command;
            ++task_count_;
        }
        unwritten += '\n';
        if (unwritten.size() >= write_size) append_to_copy(std::exchange(unwritten, {}));
    }
    append_to_copy(unwritten);
}

void TaskFile::append_to_copy(std::string_view text) {
    errno = write_all(copy_.get(), text);
    if (errno != 0) fail_errno("cannot copy the task file to TMPDIR");
}

void TaskFile::rewind() {
    if (lseek(copy_.get(), 0, SEEK_SET) != 0) fail_errno("cannot read the copy of the task file");
    reader_.emplace(blocks_of(copy_.get(), "the copy of the task file"), longest_command);
    line_ = 0;
}

std::optional<Task> TaskFile::next() {
    while (const auto command = reader_->next()) {
        ++line_;
        if (!command->empty()) return Task{line_, std::string(*command)};
    }
    return std::nullopt;
}

}  // namespace iolaus::tasks
