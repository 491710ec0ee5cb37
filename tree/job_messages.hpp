// mpiexec's commands to the hosts of one job, and their reports. The envelope names the job.
#pragma once

#include "tree/envelope.hpp"
#include "tree/plan.hpp"

namespace iolaus {

/// The stage of stopping that a job, or a launch, has reached. It only ever increases.
enum class Ending : std::uint8_t {
    none,
    requested,  ///< a signal asked the ranks to stop, and they may take as long as they need
    stopped,  ///< we end them: SIGTERM, then SIGKILL
};

namespace command {

/// Phase one: check the job, and answer Checked. A second copy is ignored.
struct Prepare {
    JobPlan plan;
    IOLAUS_FIELDS(plan)
};

/// Phase two: start the ranks, and answer Started.
struct Start {};

struct AnswerSpawn {
    std::uint32_t request = 0;
    SpawnResult result;
    IOLAUS_FIELDS(request, result)
};

struct PassSignal {
    int number = 0;
    /// How long to wait and see whether a scheduler sends it to the ranks itself.
    std::chrono::microseconds delay{};
    IOLAUS_FIELDS(number, delay)
};

/// A rank has aborted. Report the ranks that are dying already, and then answer DeathsReported.
struct ReportDeaths {};

/// Under -disable-auto-cleanup.
struct NotifyRankFailed {
    RankId rank = 0;
    IOLAUS_FIELDS(rank)
};

/// End the ranks and their descendants: SIGTERM, then SIGKILL.
struct Stop {
    bool kill_at_once = false;
    IOLAUS_FIELDS(kill_at_once)
};

/// The job has ended on every host, or will never start. Destroy it.
struct Release {};

}  // namespace command

namespace report {

struct Problem {
    int status = 0;
    std::string text;
    IOLAUS_FIELDS(status, text)
};

struct Checked {
    std::optional<Problem> problem;
    IOLAUS_FIELDS(problem)
};

struct Started {
    std::vector<int> pids;
    std::optional<Problem> problem;
    IOLAUS_FIELDS(pids, problem)
};

/// A rank that failed, or that others may yet wait for. A host reports only the first of each kind.
struct RankEnded {
    enum class How : std::uint8_t { exited, unfinalized, disconnected, signalled, aborted };
    RankId rank = 0;
    How how = How::exited;
    int value = 0;  ///< the exit code, signal or abort code
    std::uint32_t mpi_programs = 0;  ///< how many it began
    std::uint32_t ended_here = 0;  ///< how many of the job's ranks on its host have ended, itself included
    std::string cause;
    std::string last_lines;  ///< of its stderr
    IOLAUS_FIELDS(rank, how, value, mpi_programs, ended_here, cause, last_lines)
};

/// Ranks of this host are in their Nth MPI program; 0: none is in any.
struct MpiProgress {
    std::uint32_t program = 0;
    IOLAUS_FIELDS(program)
};

struct SpawnWanted {
    std::uint32_t request = 0;
    SpawnRequest spawn;
    IOLAUS_FIELDS(request, spawn)
};

struct DeathsReported {};

/// The job cannot go on, through no fault of a rank.
struct JobFailed {
    Problem problem;
    IOLAUS_FIELDS(problem)
};

/// What ranks have used, with the descendants that they waited for.
struct Resources {
    std::chrono::microseconds cpu_time{};
    std::uint64_t max_rss_bytes = 0;  ///< of the largest process

    void add(const Resources& other) {
        cpu_time += other.cpu_time;
        max_rss_bytes = std::max(max_rss_bytes, other.max_rss_bytes);
    }
    IOLAUS_FIELDS(cpu_time, max_rss_bytes)
};

/// Every rank of this host has exited.
struct Reaped {
    std::vector<int> wait_statuses;
    Resources used;
    IOLAUS_FIELDS(wait_statuses, used)
};

/// Their streams have been read to the end. If the job was told to end, their descendants are gone too.
/// A host reports this again if a later command moves `ending` forward.
struct Drained {
    Ending ending = Ending::none;
    std::uint32_t used_streams = 0;  ///< those that carried any output
    IOLAUS_FIELDS(ending, used_streams)
};

}  // namespace report

using JobCommand =
    std::variant<command::Prepare, command::Start, command::AnswerSpawn, command::PassSignal,
                 command::ReportDeaths, command::NotifyRankFailed, command::Stop, command::Release>;
using JobReport =
    std::variant<report::Checked, report::Started, report::RankEnded, report::MpiProgress, report::SpawnWanted,
                 report::DeathsReported, report::JobFailed, report::Reaped, report::Drained>;
template <>
inline constexpr std::optional<Topic> topic_of<JobCommand> = Topic::job;
template <>
inline constexpr std::optional<Topic> topic_of<JobReport> = Topic::job;

}  // namespace iolaus
