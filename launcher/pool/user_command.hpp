// The COMMAND of `iolaus pool`. It shares our process group, terminal and descriptors, as under `env` or
// `time`.
#pragma once

#include <map>

#include "base/children.hpp"
#include "base/connection.hpp"

namespace iolaus::pool {

/// Replaces this process. If that fails, it says why and exits with 126 or 127.
[[noreturn]] void become_command(const std::string& program, const std::vector<std::string>& arguments,
                                 const Environment& variables);

class UserCommand {
public:
    /// `variables` are added to ours. Throws Error.
    UserCommand(EventLoop& loop, Children& children, const std::string& program,
                const std::vector<std::string>& arguments, const Environment& variables,
                std::function<void(int wait_status)> on_exit);
    ~UserCommand();

    bool is_running() const { return pid_ != 0; }
    /// Passes on a signal that we got, unless its sender turns out to have signalled the command too.
    void pass_signal(int number);
    /// Sends SIGTERM, and SIGKILL if that is not enough.
    void stop();

private:
    void signal_now(int number) const;

    EventLoop& loop_;
    Children& children_;
    pid_t pid_ = 0;
    /// An idle process in the command's process group, so it gets a signal exactly when the command does.
    pid_t sentinel_pid_ = 0;
    std::optional<Connection> sentinel_;
    std::map<int, Clock::time_point> sentinel_signalled_;
    std::map<int, Timer> delayed_;
    Timer kill_timer_;
};

}  // namespace iolaus::pool
