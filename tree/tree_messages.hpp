// The commands and reports that concern a proxy, and not one of its jobs.
#pragma once

#include "tree/job_messages.hpp"

namespace iolaus {

namespace command {

struct Resize {
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;
    IOLAUS_FIELDS(rows, columns)
};

/// From now on, a stalled reader of output is waited for only briefly.
struct BoundOutputWait {};

/// No job will follow. Once the present ones have ended and their output is delivered, say Goodbye.
struct Shutdown {
    bool ends_leftovers = false;  ///< also end the daemons that earlier jobs left running
    IOLAUS_FIELDS(ends_leftovers)
};

/// From a proxy that has lost its parent to the hosts below it: stop every job, and shut down.
struct CutOff {};

/// For the root proxy, so that our own text never lands inside a rank's line.
struct Print {
    bool to_stdout = false;
    std::string text;
    IOLAUS_FIELDS(to_stdout, text)
};

/// For the root proxy, where output is grouped: the line to keep at the bottom of the terminal on stderr.
struct ShowStatus {
    std::string text;
    IOLAUS_FIELDS(text)
};

}  // namespace command

namespace report {

struct Joined {
    bool was_adopted = false;  ///< by the root, so it may have missed what was on its way to its first parent
    IOLAUS_FIELDS(was_adopted)
};

/// The proxy itself got the signal, as a scheduler may send it to every process.
struct Signalled {
    int number = 0;
    IOLAUS_FIELDS(number)
};

/// What this host is still waiting for, when a job is slow to end.
struct StillWaiting {
    bool for_output = false;  ///< for background processes that hold ranks' streams, rather than for ranks
    RangeSet ranks;
    std::vector<std::string> processes;
    IOLAUS_FIELDS(for_output, ranks, processes)
};

struct Notice {
    std::string text;
    bool to_stdout = false;  ///< on stdout, and without a prefix
    IOLAUS_FIELDS(text, to_stdout)
};

/// Something that the host's jobs share has failed.
struct HostFailed {
    Problem problem;
    bool lost_output = false;
    IOLAUS_FIELDS(problem, lost_output)
};

/// Output was dropped after BoundOutputWait, because its reader stalled.
struct OutputAbandoned {
    std::uint64_t bytes = 0;
    IOLAUS_FIELDS(bytes)
};

/// Where output is grouped: one stream of this job has been written whole.
struct StreamWritten {
    std::uint32_t job_number = 0;
    IOLAUS_FIELDS(job_number)
};

struct HostLost {
    HostId host = 0;
    RangeSet cut_off;  ///< the lost host and the hosts below it
    std::string reason;
    IOLAUS_FIELDS(host, cut_off, reason)
};

}  // namespace report

using TreeCommand = std::variant<command::Resize, command::BoundOutputWait, command::Shutdown, command::CutOff,
                                 command::Print, command::ShowStatus>;
using TreeReport =
    std::variant<report::Joined, report::Signalled, report::StillWaiting, report::Notice, report::HostFailed,
                 report::OutputAbandoned, report::HostLost, report::StreamWritten>;
template <>
inline constexpr std::optional<Topic> topic_of<TreeCommand> = Topic::tree;
template <>
inline constexpr std::optional<Topic> topic_of<TreeReport> = Topic::tree;

}  // namespace iolaus
