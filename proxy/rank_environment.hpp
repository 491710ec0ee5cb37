// What a rank finds in its environment.
#pragma once

#include "proxy/local_job.hpp"

namespace iolaus {

/// Whether -genvlist and its kin let a rank inherit this variable from mpiexec.
bool is_inherited(std::string_view name, const Inheritance& inheritance);

/// The user's part: the host's own variables, then mpiexec's, then -genv and -env. What an enclosing job
/// has set is left out.
/// `login` is the proxy's environment; on the launch host it is mpiexec's, and adds nothing.
Environment user_environment(const JobPlan& plan, const AppPlan& app, const Host& host,
                             const Environment& login, StarterKind starter);

/// The threads of the rank's own PBS chunk, if the chunks differ and the rank inherits OMP_NUM_THREADS.
std::optional<std::uint32_t> chunk_threads_of(const JobPlan& plan, RankId rank);

/// Hydra's variables, and those of Open MPI's that wrapper scripts read. PMI and PMIx add their own.
void add_rank_variables(Environment& environment, const LocalRank& rank, const Host& host,
                        const TreeSettings& settings);

/// Adds the variables of HPE's launcher, if the rank's block asks for them.
void add_pals_variables(Environment& environment, const LocalRank& rank, HostId host);

}  // namespace iolaus
