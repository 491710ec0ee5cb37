// What `iolaus ps` and `iolaus top` show of a pool.
#pragma once

#include <string>
#include <vector>

#include "base/wire.hpp"

namespace iolaus::pool {

struct HostStatus {
    std::string name;
    std::uint32_t slots = 0;
    std::uint32_t free_slots = 0;
    std::uint32_t gpus = 0;
    std::uint32_t free_gpus = 0;
    IOLAUS_FIELDS(name, slots, free_slots, gpus, free_gpus)
};

struct LeaseStatus {
    /// A job is `calling` while an mpiexec that it called waits or runs.
    enum class State : std::uint8_t { running, calling, waiting };

    int pid = 0;  ///< of its mpiexec; 0 for a task
    State state = State::waiting;
    std::uint32_t ranks = 0;
    double seconds = 0;  ///< since it began to wait, or to run
    std::vector<std::string> hosts;
    std::string command;

    bool is_valid() const { return state <= State::waiting; }
    IOLAUS_FIELDS(pid, state, ranks, seconds, hosts, command)
};

struct PoolStatus {
    int pid = 0;
    std::string command;
    double wall = 0;
    double utilisation = 0;
    std::vector<HostStatus> hosts;
    std::vector<std::string> lost_hosts;
    std::vector<LeaseStatus> jobs;  ///< those that wait come last, in their order
    IOLAUS_FIELDS(pid, command, wall, utilisation, hosts, lost_hosts, jobs)
};

/// Three lines of heading, then one for each job.
std::string pool_view(const PoolStatus& pool);
/// A JSON array.
std::string pools_json(const std::vector<PoolStatus>& pools);

}  // namespace iolaus::pool
