// What the PMIx servers of a launch need from mpiexec and from each other.
#pragma once

#include "tree/envelope.hpp"
#include "tree/plan.hpp"

namespace iolaus {

/// From a host whose server has started, or that has since prepared a job.
struct AskForJobs {
    RangeSet known_jobs;
    std::uint32_t known_hosts = 0;
    IOLAUS_FIELDS(known_jobs, known_hosts)
};

/// The answer: all that the host did not know.
struct JobDirectory {
    std::vector<JobPlan> plans;  ///< without their variables
    HostId first_host = 0;
    std::vector<std::string> host_names;
    IOLAUS_FIELDS(plans, first_host, host_names)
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

using PmixMessage = std::variant<AskForJobs, JobDirectory, ServerToServer, HelpText>;
template <>
inline constexpr std::optional<Topic> topic_of<PmixMessage> = Topic::pmix;

}  // namespace iolaus
