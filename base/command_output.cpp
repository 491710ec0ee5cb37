#include "base/command_output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/fd.hpp"

namespace iolaus {
namespace {

/// Returns 0 on failure.
pid_t spawn_with_stdout(std::vector<std::string>& arguments, const Fd& output, bool includes_stderr) {
    std::vector<char*> words;
    words.reserve(arguments.size() + 1);
    for (std::string& word : arguments) words.push_back(word.data());
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0) return 0;
    pid_t pid = 0;
    const bool has_started =
        posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, includes_stderr ? STDOUT_FILENO : STDIN_FILENO,
                                         STDERR_FILENO) == 0 &&
        posix_spawn(&pid, words.front(), &actions, nullptr, words.data(), environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return has_started ? pid : 0;
}

std::optional<std::string> read_until_closed(const Fd& input, std::chrono::milliseconds timeout) {
    using std::chrono::steady_clock;
    constexpr std::size_t max_size = 16 << 20;
    const auto deadline = steady_clock::now() + timeout;
    std::string text;
    std::array<char, 4096> block{};
    for (auto now = steady_clock::now(); now < deadline && text.size() <= max_size; now = steady_clock::now()) {
        pollfd readable{.fd = input.get(), .events = POLLIN};
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
        if (uninterrupted([&] { return poll(&readable, 1, static_cast<int>(left.count())); }) <= 0) break;
        const ssize_t count = read(input.get(), block.data(), block.size());
        if (count < 0) break;
        if (count == 0) return text;
        text.append(block.data(), static_cast<std::size_t>(count));
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> command_output(std::vector<std::string> arguments, std::chrono::milliseconds timeout,
                                          CommandOptions options) {
    std::optional<Pipe> pipe = try_to_make_pipe();
    const pid_t pid = pipe ? spawn_with_stdout(arguments, pipe->write, options.includes_stderr) : 0;
    if (pid == 0) return std::nullopt;
    pipe->write.reset();
    std::optional<std::string> output = read_until_closed(pipe->read, timeout);
    if (options.is_reaped_by_loop) {
        if (!output) kill(pid, SIGKILL);  // after end of file it may have been reaped, and its pid reused
    } else if (kill(pid, SIGKILL) == 0) {
        uninterrupted([&] { return waitpid(pid, nullptr, 0); });
    }
    return output;
}

}  // namespace iolaus
