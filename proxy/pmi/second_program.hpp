// Detects two MPI programs that run at once in one rank, as when a rank calls system() after MPI_Init.
// The second inherits the rank's variables, claims the rank's place in the job, and would wait for ever for
// the other ranks to do the same. Programs that run in turn are fine.
#pragma once

#include "proxy/service.hpp"

namespace iolaus {

// Both fail the job if another process is still between MPI_Init and MPI_Finalize as this rank.

/// `client` is 0 if its process is unknown, as with -pmi-port.
void check_pmi_client(const ProxyCore& core, const LocalRank& rank, pid_t client);
void check_pmix_client(const ProxyCore& core, const LocalRank& rank);

}  // namespace iolaus
