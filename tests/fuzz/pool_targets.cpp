// What pools and `iolaus tasks` read.
#include "base/error.hpp"
#include "launcher/pool/host_options.hpp"
#include "launcher/tasks/log_history.hpp"
#include "launcher/tasks/task_options.hpp"
#include "tests/fuzz/inputs.hpp"
#include "tree/pool/socket.hpp"

namespace iolaus::fuzz {
namespace {

tasks::LogHistory history_in(std::string_view log, std::size_t read_size) {
    const auto next_block = [rest = log, read_size]() mutable {
        std::string block(rest.substr(0, read_size));
        rest.remove_prefix(block.size());
        return block;
    };
    return tasks::read_history(next_block, "log");
}

/// Returns the messages in their frames again.
template <typename Take>
std::string take_all(std::string_view bytes, std::size_t read_size, Take take) {
    std::string unread;
    std::string frames;
    for (std::size_t at = 0; at < bytes.size(); at += read_size) {
        unread += bytes.substr(at, read_size);
        while (const auto taken = take(unread)) frames += pool::frame(*taken);
    }
    return frames;
}

template <typename Take>
void check_stream(std::string_view bytes, Take take) {
    const std::string frames = take_all(bytes, bytes.size(), take);
    if (frames.empty()) fail("no message is complete");
    require(frames == take_all(bytes, small_read, take), "messages do not depend on reads");
    require(frames == take_all(frames, frames.size(), take), "a message survives the wire");
}

}  // namespace

void task_file(std::string_view input) {
    tasks::TaskFile file(FileInMemory(input).path());
    std::string log;
    std::uint32_t count = 0;
    std::uint32_t last_line = 0;
    while (const auto task = file.next()) {
        require(task->line > std::exchange(last_line, task->line), "tasks come in order");
        require(!task->command.empty() && task->command.size() <= tasks::longest_command &&
                    task->command.find('\0') == std::string::npos,
                "a shell can be given the command");
        log += tasks::format_record(tasks::AttemptRecord{.task = *task});
        ++count;
    }
    require(count == file.task_count(), "a file has as many tasks as it counts");
    file.rewind();
    require(tasks::find_finished_lines(file, history_in(log, log.size()).successes).size() == count,
            "--resume skips every task that has succeeded");
}

void task_log(std::string_view input) {
    const tasks::LogHistory whole = history_in(input, input.size());
    const tasks::LogHistory in_pieces = history_in(input, small_read);
    require(whole.successes.size() == in_pieces.successes.size() && whole.runs == in_pieces.runs &&
                whole.damaged_lines == in_pieces.damaged_lines,
            "records do not depend on reads");
    tasks::TaskFile file(FileInMemory("true\nfalse\ntrue\n").path());
    require(tasks::find_finished_lines(file, whole.successes).size() <= whole.successes.size(),
            "a success stands for one line");
}

void task_options(std::string_view input) {
    const std::string text = without_slashes(up_to_nul(input));
    const std::vector<std::string_view> words = split(text, '\n');
    const tasks::TaskOptions given = tasks::parse_task_options({words.begin(), words.end()});
    if (given.help) return;
    const pool::PoolHosts found = pool::find_pool_hosts(pool::parse_host_options(given.host_words, {}), {});
    require(!found.hosts.empty() && found.hosts.size() == found.slots.size(), "each host has an entry");
}

void pool_request(std::string_view input) {
    check_stream(input, pool::take_request);
}

void pool_reply(std::string_view input) {
    check_stream(input, pool::take_reply);
}

}  // namespace iolaus::fuzz
