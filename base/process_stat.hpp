// The fields of /proc/PID/stat that we use. proc(5) describes them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace iolaus {

struct ProcessStat {
    std::string name;
    char state = '?';  ///< as ps shows it
    pid_t parent = 0;
    pid_t group = 0;
    std::uint32_t flags = 0;  ///< the kernel's PF_ bits
    std::uint32_t threads = 0;
    double cpu_seconds = 0;  ///< including the children that it has reaped
    double disk_wait_seconds = 0;
    std::uint64_t rss_bytes = 0;
    int exit_code = 0;  ///< a wait status, once it is exiting; 0 for a process that we may not trace

    /// Whether its first thread has begun to exit or is dying of a signal. Writing a core file and freeing
    /// memory come after that, so its parent may be told many seconds later.
    bool is_exiting() const;
    /// Whether it has called exec since it was forked.
    bool has_executed() const;
    /// Whether all its threads have ended. The state alone is 'Z' as soon as the first one has.
    bool is_zombie() const { return state == 'Z' && threads <= 1; }

    static std::optional<ProcessStat> parse(std::string_view text);
};

/// These return nothing for a process that has been reaped, or that /proc hides from us.
std::optional<ProcessStat> read_process_stat(pid_t pid);
std::optional<ProcessStat> read_thread_stat(pid_t pid, pid_t thread);

}  // namespace iolaus
