// The variables by which a process under Slurm learns its place in the job.
#pragma once

#include "tree/plan.hpp"

namespace iolaus {

/// A rank inherits the variables of a task that is its whole host: the proxy, or the batch script. Programs
/// that look for Slurm would take all of a host's ranks for that one task. This gives the rank its own numbers.
/// Outside Slurm it does nothing.
void set_slurm_variables(Environment& environment, const JobPlan& plan, RankId rank, std::uint32_t local_index);

}  // namespace iolaus
