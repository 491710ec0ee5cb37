// Out-of-memory kills and CPU throttling in the job's cgroups, v1 or v2, since these objects were made.
#pragma once

#include <string>
#include <vector>

#include "proxy/placement/cgroup.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

/// Processes that the kernel killed for memory. It counts them but does not name them, so a
/// rank that dies of SIGKILL while a kill is unaccounted for is taken to be the victim.
class MemoryKills {
public:
    explicit MemoryKills(const Cgroups& cgroups);

    /// Whether a rank that has just ended in this way was such a victim.
    bool claim(int wait_status);
    /// The kills of processes other than ranks. It is 0 unless the counter belongs to a cgroup.
    std::uint64_t unclaimed() const;
    /// The tightest limit, in bytes.
    Metric limit() const;

private:
    /// False where the file holds no count.
    bool start_counting_in(const std::string& file);
    std::uint64_t count() const;

    CgroupHierarchy memory_;
    std::string counter_;  ///< the file with the count
    bool counts_whole_host_ = false;
    std::uint64_t accounted_ = 0;
};

/// Time for which CPU quotas held the job back.
class CpuThrottle {
public:
    explicit CpuThrottle(const Cgroups& cgroups);

    /// For the quota that held the job back longest; nothing where none is set.
    std::optional<Throttling> so_far() const;

private:
    std::vector<std::pair<std::string, Throttling>> at_start_;  ///< by directory
};

}  // namespace iolaus::insight
