// What /proc says of a process at one moment. Nothing here needs root.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/ranges.hpp"

namespace iolaus::insight {

/// Counters that the kernel adds to a parent's when it reaps a child. Times are in seconds.
struct Totals {
    double cpu = 0;
    double read = 0;
    double written = 0;
    double storage_read = 0;
    double storage_written = 0;

    void add(const Totals& other, double factor = 1);
    void raise_to(const Totals& other);
};

/// Counters that end with their thread, in seconds.
struct ThreadTimes {
    double run = 0;
    double wait = 0;
    double disk = 0;
    double timeslices = 0;  ///< a count: how often it was given a CPU
};

struct ThreadReading {
    pid_t id = 0;
    char state = '?';  ///< as ps shows it
    ThreadTimes times;
    RangeSet cpus;
};

struct ProcessReading {
    pid_t pid = 0;
    pid_t parent = 0;
    pid_t group = 0;
    std::string name;
    double rss = 0;
    Totals totals;  ///< with those of the children that it has reaped
    std::vector<ThreadReading> threads;
};

/// Which of the optional counters this kernel keeps.
struct KernelCounters {
    bool scheduling = false;
    bool io = false;
    bool disk_delay = false;

    static KernelCounters detect();
};

std::optional<ProcessReading> read_process(pid_t pid);
/// A child of ours and all below it, parents first.
std::vector<ProcessReading> read_family(pid_t child);
/// Those that we started, and the orphans that we adopted.
std::vector<pid_t> read_own_children();
/// The totals of all that we have reaped. Only root may read a zombie's own /proc/PID/io.
Totals read_reaped_totals();
/// Empty where it cannot be read.
std::string read_program_path(pid_t pid);
/// The id by which a thread knows itself, which differs from ours in another PID namespace.
std::optional<pid_t> read_inner_thread_id(pid_t thread);
/// '?' for a thread that is gone.
char read_thread_state(pid_t thread);

double cpu_seconds(const rusage& usage);
/// The number after `key`, in a text of "key number" lines.
std::optional<std::uint64_t> keyed_number(std::string_view text, std::string_view key);

}  // namespace iolaus::insight
