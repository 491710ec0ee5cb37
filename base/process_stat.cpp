#include "base/process_stat.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus {

bool ProcessStat::has_executed() const {
    constexpr std::uint32_t forked_without_exec = 0x40;  // PF_FORKNOEXEC
    return (flags & forked_without_exec) == 0;
}

bool ProcessStat::is_exiting() const {
    constexpr std::uint32_t pf_exiting = 0x4;
    constexpr std::uint32_t pf_signaled = 0x400;
    return (flags & (pf_exiting | pf_signaled)) != 0;
}

std::optional<ProcessStat> ProcessStat::parse(std::string_view text) {
    // The text is "PID (NAME) STATE ...", and NAME may hold spaces and parentheses.
    const std::size_t open = text.find('(');
    const std::size_t close = text.rfind(')');
    if (open == text.npos || close == text.npos) return std::nullopt;
    const auto words = split_words(text.substr(close + 1));

    // Fields are numbered as in proc(5).
    constexpr std::size_t first_field = 3;
    constexpr std::size_t last_field = 52;
    if (words.size() <= last_field - first_field) return std::nullopt;
    const auto field = [&](std::size_t number) {
        return parse_number<std::uint64_t>(words[number - first_field]).value_or(0);
    };
    const auto seconds = [](std::uint64_t ticks) {
        return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
    };
    return ProcessStat{.name = std::string(text.substr(open + 1, close - open - 1)),
                       .state = words[0][0],
                       .parent = static_cast<pid_t>(field(4)),
                       .group = static_cast<pid_t>(field(5)),
                       .flags = static_cast<std::uint32_t>(field(9)),
                       .threads = static_cast<std::uint32_t>(field(20)),
                       .cpu_seconds = seconds(field(14) + field(15) + field(16) + field(17)),
                       .disk_wait_seconds = seconds(field(42)),
                       .rss_bytes = field(24) * static_cast<std::uint64_t>(getpagesize()),
                       .exit_code = static_cast<int>(field(52))};
}

std::optional<ProcessStat> read_process_stat(pid_t pid) {
    return ProcessStat::parse(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
}

std::optional<ProcessStat> read_thread_stat(pid_t pid, pid_t thread) {
    return ProcessStat::parse(read_file(fmt::format("/proc/{}/task/{}/stat", pid, thread)).value_or(""));
}

}  // namespace iolaus
