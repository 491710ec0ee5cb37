// How mpiexec runs jobs: its commands to proxies, and their reports.
#pragma once

#include "tree/envelope.hpp"
#include "tree/plan.hpp"

namespace iolaus {

namespace command {

/// Phase one: check the job, and answer Checked. A second copy is ignored.
struct Prepare {
    JobPlan plan;
    IOLAUS_FIELDS(plan)
};

/// Phase two: start the ranks, and answer Started.
struct Start {
    JobId job = 0;
    IOLAUS_FIELDS(job)
};

/// A spawned job will not run after all. Any of its ranks that started are killed.
struct Cancel {
    JobId job = 0;
    IOLAUS_FIELDS(job)
};

struct AnswerSpawn {
    std::uint32_t request = 0;
    SpawnResult result;
    IOLAUS_FIELDS(request, result)
};

struct PassSignal {
    int number = 0;
    IOLAUS_FIELDS(number)
};

struct Resize {
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;
    IOLAUS_FIELDS(rows, columns)
};

/// Under -disable-auto-cleanup.
struct NotifyRankFailed {
    JobId job = 0;
    RankId rank = 0;
    IOLAUS_FIELDS(job, rank)
};

/// End all ranks and their descendants: SIGTERM, then SIGKILL.
struct Stop {
    bool kill_at_once = false;
    IOLAUS_FIELDS(kill_at_once)
};

/// From now on, a stalled reader of output is not waited for.
struct BoundOutputWait {};

/// No job will follow. Once the ranks are gone and their output is delivered, say Goodbye.
struct Finish {};

/// For the root proxy, so that our own text never lands inside a rank's line.
struct Print {
    bool to_stdout = false;
    std::string text;
    IOLAUS_FIELDS(to_stdout, text)
};

}  // namespace command

namespace report {

struct Joined {
    bool was_adopted = false;  ///< by the root, so it may have missed what was on its way to its first parent
    IOLAUS_FIELDS(was_adopted)
};

struct Problem {
    int status = 0;
    std::string text;
    IOLAUS_FIELDS(status, text)
};

struct Checked {
    JobId job = 0;
    std::optional<Problem> problem;
    IOLAUS_FIELDS(job, problem)
};

struct Started {
    JobId job = 0;
    std::vector<int> pids;
    std::optional<Problem> problem;
    IOLAUS_FIELDS(job, pids, problem)
};

/// A rank that failed, or that others may yet wait for. A host reports few: the first of each kind.
struct RankEnded {
    enum class How : std::uint8_t { exited, unfinalized, disconnected, signalled, aborted };
    JobId job = 0;
    RankId rank = 0;
    How how = How::exited;
    int value = 0;  ///< the exit code, signal or abort code
    std::uint32_t mpi_programs = 0;  ///< how many it began
    std::uint32_t ended_here = 0;  ///< how many of the job's ranks on its host have ended, itself included
    std::string cause;
    IOLAUS_FIELDS(job, rank, how, value, mpi_programs, ended_here, cause)
};

/// Ranks of this host are in their Nth MPI program; 0: none is in any.
struct MpiProgress {
    JobId job = 0;
    std::uint32_t program = 0;
    IOLAUS_FIELDS(job, program)
};

struct Ended {
    JobId job = 0;
    std::vector<int> wait_statuses;
    IOLAUS_FIELDS(job, wait_statuses)
};

struct SpawnWanted {
    std::uint32_t request = 0;
    SpawnRequest spawn;
    IOLAUS_FIELDS(request, spawn)
};

/// The proxy itself got the signal, as a scheduler may send it to every process.
struct Signalled {
    int number = 0;
    IOLAUS_FIELDS(number)
};

/// Why this host is slow to end.
struct StillWaiting {
    bool for_output = false;  ///< for background processes that hold ranks' streams, rather than for ranks
    RangeSet ranks;
    std::vector<std::string> processes;
    IOLAUS_FIELDS(for_output, ranks, processes)
};

struct Notice {
    std::string text;
    bool to_stdout = false;  ///< and as it is
    IOLAUS_FIELDS(text, to_stdout)
};

/// It ends every job.
struct Failed {
    Problem problem;
    bool lost_output = false;
    IOLAUS_FIELDS(problem, lost_output)
};

/// After BoundOutputWait, because its reader stalled.
struct OutputAbandoned {
    std::uint64_t bytes = 0;
    IOLAUS_FIELDS(bytes)
};

struct HostLost {
    HostId host = 0;
    RangeSet cut_off;  ///< it and the hosts below it
    std::string reason;
    IOLAUS_FIELDS(host, cut_off, reason)
};

}  // namespace report

using Command = std::variant<command::Prepare, command::Start, command::Cancel, command::AnswerSpawn,
                             command::PassSignal, command::Resize, command::NotifyRankFailed, command::Stop,
                             command::BoundOutputWait, command::Finish, command::Print>;
using Report =
    std::variant<report::Joined, report::Checked, report::Started, report::RankEnded, report::MpiProgress,
                 report::Ended, report::SpawnWanted, report::Signalled, report::StillWaiting, report::Notice,
                 report::Failed, report::OutputAbandoned, report::HostLost>;
template <>
inline constexpr std::optional<Topic> topic_of<Command> = Topic::job;
template <>
inline constexpr std::optional<Topic> topic_of<Report> = Topic::job;

}  // namespace iolaus
