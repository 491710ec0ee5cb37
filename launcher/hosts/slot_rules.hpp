// Gives listed hosts the slots that Open MPI or Intel MPI would, where these come from counting cores.
#pragma once

#include <optional>

#include "launcher/hosts/host_list.hpp"
#include "launcher/hosts/request.hpp"

namespace iolaus::planning {

enum class HostSource { nothing, file, list, allocation };

/// Other hosts are taken to be like the launch host, since the plan is made before they are reached.
class CoreCounter {
public:
    /// For a job on the launch host alone, only the CPUs that mpiexec may use count. Throws Error.
    std::uint32_t count(bool hwthreads, bool is_local_job);
    /// The number of cores that other hosts were taken to have, or 0.
    std::uint32_t assumed_cores() const { return assumed_cores_; }

private:
    std::optional<std::uint32_t> counts_[2][2];
    std::uint32_t assumed_cores_ = 0;
};

/// Changes the slots of the entries. Returns a warning, or an empty string.
std::string apply_slot_rules(HostList& list, HostSource source, const HostRequest& request, bool is_local_job,
                             CoreCounter& cores);

}  // namespace iolaus::planning
