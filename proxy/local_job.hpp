// The data of a job and its ranks on one host. HostJob adds the behaviour.
#pragma once

#include <sys/types.h>

#include <deque>
#include <memory>

#include "base/children.hpp"
#include "proxy/pmi/offered_protocols.hpp"
#include "tree/plan.hpp"

namespace iolaus {

struct LocalJob;

enum class MpiPhase : std::uint8_t { not_initialised, initialised, finalized };

/// It keeps its address for as long as its job exists.
struct LocalRank {
    LocalJob& job;
    RankId id = 0;
    std::uint32_t local_index = 0;  ///< among this job's ranks on this host
    std::uint32_t app = 0;

    // Decided by placement, while the job is prepared.
    RangeSet cpus;  ///< empty: unbound
    std::optional<MemoryPolicy> memory_policy;

    pid_t pid = 0;  ///< 0 until it starts
    Clock::time_point started_at;
    std::optional<ChildExit> exit;
    MpiPhase phase = MpiPhase::not_initialised;
    std::uint32_t mpi_programs = 0;  ///< how many it has begun, as a script may run several in turn
    bool has_used_pmix = false;
    // The clients that have connected as this rank and have not finalized.
    std::optional<pid_t> pmi_client;  ///< 0 if its process is unknown
    bool has_pmix_client = false;
    bool in_fence = false;
    bool has_aborted = false;
    std::string cause_of_death;  ///< what a service knows beyond the signal, as in "out of memory"

    bool running() const { return pid != 0 && !exit; }
    /// It has begun an MPI program through PMIx and has not finalized, though its connection may be closed.
    bool is_in_pmix_program() const { return phase == MpiPhase::initialised && has_used_pmix && !pmi_client; }
};

struct LocalApp {
    std::string program;  ///< the path that is executed
    Environment environment;  ///< what the user gave its ranks, before we add our own variables
    OfferedProtocols protocols;  ///< decided by the PMI service, while the job is checked
};

struct LocalJob {
    JobPlan plan;
    std::vector<LocalApp> apps;  ///< one for each of the plan's; empty for those with no rank here
    std::deque<LocalRank> ranks;  ///< in ascending order
    bool oversubscribed = false;  ///< decided by placement, whatever --oversubscribe says

    /// Null where the rank is on another host.
    LocalRank* find(RankId id);
};

}  // namespace iolaus
