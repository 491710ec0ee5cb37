// The exception type, which carries a message for the user and an exit status.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>

namespace iolaus {

namespace exit_status {
constexpr int unfinished = 1;
constexpr int time_limit = 124;
constexpr int refused = 125;
constexpr int not_executable = 126;
constexpr int not_found = 127;
constexpr int of_signal(int number) {
    return 128 + number;
}
}  // namespace exit_status

/// The text has no program name, capital or full stop: it follows "mpiexec: ".
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& text, int status = exit_status::refused)
        : std::runtime_error(text), status_(status) {}
    int status() const { return status_; }

private:
    int status_;
};

/// Like strerror, but safe on any thread.
std::string error_text(int number);

/// Throws an Error of one line. Control characters are escaped, so a name cannot forge a second message. For a
/// message of several lines, use Error's constructor.
[[noreturn]] void fail_with_line(std::string_view text, int status = exit_status::refused);

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
    fail_with_line(fmt::format(text, std::forward<Args>(args)...));
}

/// Throws "TEXT: the description of errno".
template <typename... Args>
[[noreturn]] void fail_errno(fmt::format_string<Args...> text, Args&&... args) {
    const int number = errno;
    fail_with_line(fmt::format(text, std::forward<Args>(args)...) + ": " + error_text(number));
}

}  // namespace iolaus
