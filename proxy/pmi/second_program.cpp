#include "proxy/pmi/second_program.hpp"

#include <cerrno>
#include <csignal>

#include "proxy/host_job.hpp"
#include "proxy/pmi/loaded_libraries.hpp"

namespace iolaus {
namespace {

/// A program that crashed has not finalized, and its script may go on to the next one.
bool has_live_pmi_client(const LocalRank& rank) {
    return rank.pmi_client && (*rank.pmi_client == 0 || kill(*rank.pmi_client, 0) == 0 || errno == EPERM);
}

/// One process may use both protocols, such as MPICH through PMI and another library through PMIx.
bool also_uses_pmix(pid_t pmi_client) {
    return pmi_client != 0 && find_loaded_library(pmi_client, is_libpmix);
}

void refuse_second_program(const ProxyCore& core, const LocalRank& rank) {
    // In a job of one rank the second program waits for nobody, so it can run as that rank too.
    if (rank.job.plan.size() == 1 && !rank.job.plan.parent) return;
    HostJob::of(rank).fail(
        Error(fmt::format("rank {0} on {1} started a second MPI program before its first had finalized, and "
                          "both claim to be rank "
                          "{0}; to run the second as a job of its own, start it with `mpiexec -n 1 PROGRAM`",
                          rank.id, core.host().name)));
}

}  // namespace

void check_pmi_client(const ProxyCore& core, const LocalRank& rank, pid_t client) {
    // The same process initialises again for each MPI Session.
    const bool is_same_process = client != 0 && rank.pmi_client == client;
    if ((has_live_pmi_client(rank) && !is_same_process) || (rank.has_pmix_client && !also_uses_pmix(client))) {
        refuse_second_program(core, rank);
    }
}

void check_pmix_client(const ProxyCore& core, const LocalRank& rank) {
    if (rank.has_pmix_client || (has_live_pmi_client(rank) && !also_uses_pmix(*rank.pmi_client))) {
        refuse_second_program(core, rank);
    }
}

}  // namespace iolaus
