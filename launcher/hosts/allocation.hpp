// The hosts that a batch system has given to this job.
#pragma once

#include <map>
#include <optional>

#include "base/environment.hpp"
#include "launcher/hosts/host_list.hpp"
#include "tree/start/settings.hpp"

namespace iolaus::planning {

struct Allocation {
    HostList hosts;
    std::optional<std::uint32_t> tasks;  ///< the default size, where it is not simply every slot
    std::optional<std::uint32_t> cpus_per_task;
    std::map<std::string, std::uint32_t> components;  ///< of a heterogeneous job, for hosts past the first
    std::string warning;
};

struct Scheduler {
    std::string_view name;  ///< for -rmk
    std::string_view title;
    StarterKind starter;
    bool (*is_present)(const Environment&);
    Allocation (*read)(const Environment&);
};

/// The one that -rmk names, else the first whose variables are set, else null. Throws Error.
const Scheduler* find_scheduler(const std::string& requested, const Environment& environment);
/// Throws Error.
Allocation read_allocation(const Scheduler& scheduler, const Environment& environment);
/// A warning where a job's id is set but nothing says what its hosts are; else empty.
std::string warning_for_hostless_job(const Environment& environment);
/// PBS sets OMP_NUM_THREADS and NCPUS alike, whether or not the program has threads.
bool pbs_set_threads(const Environment& environment);

// These throw Error.
/// Grid Engine's PE_HOSTFILE: a host, its slots and more on each line.
HostList parse_grid_engine_file(std::string_view bytes, std::string_view path);
/// LSB_MCPU_HOSTS: `host 4 host 2`.
HostList parse_lsf_hosts(std::string_view text);

/// An empty variable counts as unset, which is how scripts hide an allocation.
std::optional<std::string> filled_variable(const Environment& environment, std::string_view name);

}  // namespace iolaus::planning
