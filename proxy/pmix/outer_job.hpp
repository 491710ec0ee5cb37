// The variables that Open MPI has left in mpiexec's environment, when an MPI program runs mpiexec.
#pragma once

#include "tree/plan.hpp"

namespace iolaus::pmix {

/// Removes them from an application's `variables`, unless the command line sets them. They would make Open MPI
/// run as a job of one rank, or look for the outer job's daemon and directories.
void remove_outer_job_variables(const JobPlan& plan, const AppPlan& app, Environment& variables);

}  // namespace iolaus::pmix
