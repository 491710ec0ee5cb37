// What hosts tell mpiexec about their ranks: what they use, and where they are.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tree/hang_messages.hpp"
#include "tree/timeline.hpp"

namespace iolaus {

enum class RankState : std::uint8_t { unknown, not_initialised, running, in_fence, finalized, exited };

/// Seconds, bytes or a count. Empty where the kernel does not offer it, or the host did not tell.
using Metric = std::optional<double>;

struct CallTime {
    std::string name;  ///< as in "MPI_Allreduce"
    double seconds = 0;
    IOLAUS_FIELDS(name, seconds)
};

/// Sorts the calls by time, the longest first, and keeps the first few.
void keep_longest(std::vector<CallTime>& calls);

/// More about a rank's time in MPI. Times are in seconds, and 0 where they are unknown.
struct MpiDetail {
    std::vector<CallTime> top_calls;
    double init_and_finalize = 0;  ///< inside those calls, which RankUsage::mpi leaves out
    // Parts of RankUsage::mpi.
    double in_file_calls = 0;
    double long_waits = 0;  ///< in calls that lasted from one sample to the next
    double napped = 0;

    bool sleeps = false;  ///< its wait mode is sleep
    std::string why_unknown;  ///< set if it uses MPI and should have been measured, but could not be
    IOLAUS_FIELDS(top_calls, init_and_finalize, in_file_calls, long_waits, napped, sleeps, why_unknown)
};

/// A rank together with its descendants.
struct RankUsage {
    JobId job = 0;
    RankId rank = 0;
    HostId host = 0;
    int pid = 0;
    RankState state = RankState::unknown;
    std::optional<int> wait_status;
    bool uses_mpi = false;
    bool out_of_memory = false;
    RangeSet cpus;  ///< where it was allowed to do its work, whoever bound it

    Metric wall;
    Metric cpu;
    Metric cpu_wait;  ///< runnable but not running, summed over threads
    Metric max_threads;
    Metric rss;
    Metric max_rss;
    Metric read;
    Metric written;
    Metric storage_read;
    Metric storage_written;
    Metric disk_wait;  ///< by the kernel's delay accounting, which is usually off
    Metric blocked;  ///< in uninterruptible sleep, as far as samples show
    Metric output;
    Metric paused;
    Metric mpi;  ///< inside MPI calls other than MPI_Init and MPI_Finalize
    Metric init;  ///< from its start until MPI_Init returned
    MpiDetail mpi_detail;

    IOLAUS_FIELDS(job, rank, host, pid, state, wait_status, uses_mpi, out_of_memory, cpus, wall, cpu, cpu_wait,
                  max_threads, rss, max_rss, read, written, storage_read, storage_written, disk_wait, blocked,
                  output, paused, mpi, init, mpi_detail)
};

/// What a process of Iolaus itself has used.
struct OwnUsage {
    Metric cpu;
    Metric max_rss;

    static OwnUsage of_this_process();
    IOLAUS_FIELDS(cpu, max_rss)
};

/// What a cgroup's CPU quota has done since the job began.
struct Throttling {
    double quota_cpus = 0;
    std::uint64_t periods = 0;
    std::uint64_t throttled_periods = 0;
    double seconds = 0;  ///< summed over CPUs
    IOLAUS_FIELDS(quota_cpus, periods, throttled_periods, seconds)
};

struct AskUsage {
    std::uint32_t request = 0;
    IOLAUS_FIELDS(request)
};

/// The `request` number of the figures that a host sends unasked at the end.
constexpr std::uint32_t final_usage = 0;

struct HostUsage {
    std::uint32_t request = final_usage;
    std::vector<RankUsage> ranks;
    RangeSet cpus;  ///< all that the job may use here
    OwnUsage proxy;
    std::optional<Throttling> throttling;
    Metric memory_limit;
    std::uint64_t other_memory_kills = 0;  ///< in the job's cgroup, of processes that were not ranks
    IOLAUS_FIELDS(request, ranks, cpus, proxy, throttling, memory_limit, other_memory_kills)
};

struct AskStacks {
    std::uint32_t request = 0;
    IOLAUS_FIELDS(request)
};

struct Stack {
    JobId job = 0;
    bool side_thread = false;  ///< not the first thread of its process
    std::string program;
    std::vector<std::string> frames;  ///< innermost first; or one line that says why there are none
    std::string advice;  ///< how to see more; it is printed once, after all the stacks

    IOLAUS_FIELDS(job, side_thread, program, frames, advice)
    bool operator<(const Stack& other) const { return fields() < other.fields(); }
};

/// Each distinct stack once, with the ranks that have it.
using StackGroups = std::map<Stack, RangeSet>;

struct HostStacks {
    std::uint32_t request = 0;
    StackGroups groups;
    IOLAUS_FIELDS(request, groups)
};

/// Sent to a job just before its Start, if it has an option that needs this.
struct StartWatching {
    bool crashes = false;  ///< --stacks
    bool timeline = false;  ///< --report-html
    IOLAUS_FIELDS(crashes, timeline)
};

/// Sent to a job, unasked.
struct CrashStacks {
    StackGroups groups;
    IOLAUS_FIELDS(groups)
};

/// Each host watches its ranks for a time between these bounds, for `iolaus why`.
struct AskProfile {
    std::uint32_t request = 0;
    IOLAUS_FIELDS(request)
};
constexpr std::chrono::seconds shortest_profile(3);
constexpr std::chrono::seconds longest_profile(6);

struct HostProfile {
    std::uint32_t request = 0;
    HostUsage usage;  ///< for the time of the watch alone
    std::uint64_t samples = 0;  ///< of each rank's stack
    HostProgress progress = HostProgress::active;
    std::vector<RankPosition> positions;  ///< none if it is active
    IOLAUS_FIELDS(request, usage, samples, progress, positions)
};

using InsightMessage = std::variant<AskUsage, HostUsage, AskStacks, HostStacks, StartWatching, CrashStacks,
                                    AskProfile, HostProfile, HostTimeline>;
template <>
inline constexpr std::optional<Topic> topic_of<InsightMessage> = Topic::insight;

}  // namespace iolaus
