#include "launcher/pool/user_command.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/job_processes.hpp"
#include "launcher/message_printer.hpp"

namespace iolaus::pool {
namespace {

/// A sender that goes through processes one by one may reach us well before the command, or after it.
constexpr Duration time_for_senders_copy = std::chrono::milliseconds(250);

/// Spawner is not used, since a process group of its own would put the child in the background.
pid_t fork_in_our_group(int signal_at_our_death) {
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0) fail_errno("cannot start a process");
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, signal_at_our_death) != 0 || getppid() != parent))
        _exit(exit_status::refused);
    return pid;
}

}  // namespace

void become_command(const std::string& program, const std::vector<std::string>& arguments,
                    const Environment& variables) {
    std::vector<char*> words;
    for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    const auto set = [](const Environment::Variable& variable) {
        return setenv(std::string(variable.first).c_str(), std::string(variable.second).c_str(), 1) == 0;
    };
    unblock_signals(~SignalSet{0});
    if (std::all_of(variables.begin(), variables.end(), set)) execvp(program.c_str(), words.data());
    const int error = errno;
    write_all(STDERR_FILENO,
              as_message(fmt::format("cannot run {}: {}", program, error_text(error)), "iolaus"));
    _exit(error == ENOENT ? exit_status::not_found : exit_status::not_executable);
}

UserCommand::UserCommand(EventLoop& loop, Children& children, const std::string& program,
                         const std::vector<std::string>& arguments, const Environment& variables,
                         std::function<void(int)> on_exit)
    : loop_(loop), children_(children), kill_timer_(loop, [this] { signal_now(SIGKILL); }) {
    auto [ours, theirs] = make_socket_pair();
    const std::string sentinel = installed_private_file("signal-sentinel");
    sentinel_pid_ = fork_in_our_group(SIGKILL);
    if (sentinel_pid_ == 0) {
        // Without a sentinel, every signal is passed on.
        if (dup2(theirs.get(), STDIN_FILENO) >= 0) execl(sentinel.c_str(), sentinel.c_str(), nullptr);
        _exit(exit_status::not_found);
    }
    children.watch(sentinel_pid_, [this](const ChildExit& /*exit*/) { sentinel_pid_ = 0; });
    const auto note = [this](std::string_view numbers) {
        for (const char number : numbers) sentinel_signalled_[number] = Clock::now();
    };
    sentinel_.emplace(loop, std::move(ours), note, [] {});

    pid_ = fork_in_our_group(SIGTERM);
    if (pid_ == 0) become_command(program, arguments, variables);
    children.watch(pid_, [this, on_exit = std::move(on_exit)](const ChildExit& exit) {
        pid_ = 0;
        on_exit(exit.wait_status);
    });
}

UserCommand::~UserCommand() {
    children_.forget(pid_);
    children_.forget(sentinel_pid_);
    if (sentinel_pid_ != 0 && kill(sentinel_pid_, SIGKILL) == 0)
        uninterrupted([this] { return waitpid(sentinel_pid_, nullptr, 0); });
}

void UserCommand::pass_signal(int number) {
    const auto decide = [this, number] {
        sentinel_->read_pending();
        const auto seen = sentinel_signalled_.extract(number);
        if (!seen || Clock::now() - seen.mapped() > 4 * time_for_senders_copy) signal_now(number);
    };
    Timer& timer = delayed_.try_emplace(number, loop_, decide).first->second;
    if (!timer.active()) timer.start(time_for_senders_copy);
}

void UserCommand::stop() {
    signal_now(SIGTERM);
    kill_timer_.start(default_kill_after);
}

void UserCommand::signal_now(int number) const {
    if (is_running()) signal_and_continue(pid_, number);
}

}  // namespace iolaus::pool
