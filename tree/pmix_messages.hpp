// What the PMIx servers of a launch need from mpiexec and from each other.
#pragma once

#include "tree/envelope.hpp"
#include "tree/plan.hpp"

namespace iolaus {

/// From a host whose server has started. From then on it is told of every job as it starts and ends, also of
/// one with no rank there, since connecting to a job that the server does not know would hang.
struct Subscribe {
    std::uint64_t number = 0;  ///< counts the host's servers, from 1
    IOLAUS_FIELDS(number)
};

/// From a host whose server has ended.
struct Unsubscribe {};

/// Sent once, to all hosts of the first job that uses PMIx. Were each Subscribe answered with these, mpiexec
/// would send the square of the number of hosts.
struct HostNames {
    std::vector<std::string> names;  ///< from the root host on
    IOLAUS_FIELDS(names)
};

/// Jobs and hosts that are new to the server.
struct JobDirectory {
    std::vector<JobPlan> plans;  ///< without their variables
    HostId first_host = 0;
    std::vector<std::string> host_names;
    /// In the answer to a Subscribe, its number. What comes before that answer was meant for an earlier server.
    std::uint64_t subscription = 0;
    IOLAUS_FIELDS(plans, first_host, host_names, subscription)
};

/// Under -disable-auto-cleanup.
struct RankFailed {
    JobId job = 0;
    RankId rank = 0;
    IOLAUS_FIELDS(job, rank)
};

struct JobEnded {
    JobId job = 0;
    IOLAUS_FIELDS(job)
};

/// From one server to another. Only they look inside.
struct ServerToServer {
    std::string message;
    IOLAUS_FIELDS(message)
};

/// To mpiexec, which shows the first text on each subject.
struct HelpText {
    std::string subject;
    std::string text;
    IOLAUS_FIELDS(subject, text)
};

using PmixMessage = std::variant<Subscribe, Unsubscribe, JobDirectory, RankFailed, JobEnded, ServerToServer,
                                 HelpText, HostNames>;
template <>
inline constexpr std::optional<Topic> topic_of<PmixMessage> = Topic::pmix;

}  // namespace iolaus
