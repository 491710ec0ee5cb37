// Slurm's allocation, from the variables of a job, of a step, or of a heterogeneous job.
#pragma once

#include "launcher/hosts/allocation.hpp"

namespace iolaus::planning {

bool slurm_is_present(const Environment& environment);

// These throw Error.
Allocation read_slurm(const Environment& environment);
/// `n[01-16],login`, with at most `max_hosts` names.
std::vector<std::string> parse_slurm_hosts(std::string_view text);
/// `2(x3),1`, with at most `max_hosts` counts.
std::vector<std::uint32_t> parse_slurm_counts(std::string_view text);

}  // namespace iolaus::planning
