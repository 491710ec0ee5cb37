// MPI_Comm_spawn: the requests that have not been answered yet.
#pragma once

#include "launcher/hosts/planner.hpp"
#include "launcher/job_manager.hpp"

namespace iolaus {

class Spawns {
public:
    /// `owner` will own the spawned jobs, and must pass their events on to this.
    Spawns(JobManager& manager, Planner& planner, JobOwner& owner)
        : manager_(manager), planner_(planner), owner_(owner) {}

    void request(const Job& parent, HostId host, const report::SpawnWanted& wanted);
    void started(const Job& job);
    /// Tries other hosts if the job's could not be reached. Otherwise the parent's call fails.
    void refused(const Job& job, const std::string& cause);
    void reaped(const Job& job);

private:
    struct PendingSpawn {
        JobId parent = 0;
        HostId host = 0;
        report::SpawnWanted wanted;
    };

    Job* parent_of(const PendingSpawn& spawn) const;
    void submit(const PendingSpawn& spawn);
    void answer(const PendingSpawn& spawn, const SpawnResult& result);
    void answer_with_error(const PendingSpawn& spawn, const std::string& cause);

    JobManager& manager_;
    Planner& planner_;
    JobOwner& owner_;
    std::map<JobId, PendingSpawn> pending_;  ///< by the spawned job
};

}  // namespace iolaus
