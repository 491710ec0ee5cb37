// The variables by which a rank finds the PMIx server, and those that Open MPI expects of a launcher.
#pragma once

#include "proxy/local_job.hpp"

namespace iolaus::pmix {

/// Open MPI reads Omni-Path's job key from this variable, and so do libfabric's psm2 and psm3 providers.
constexpr const char* fabric_key_variable = "OMPI_MCA_orte_precondition_transports";

/// What is the same for every rank of a host.
struct HostFacts {
    std::uint16_t port = 0;  ///< 0: this host can serve no PMIx
    std::string host_name;
    std::string scratch_directory;
};

void add_rank_variables(const LocalRank& rank, const HostFacts& host, Environment& variables);

/// Open MPI yields once it is told, so it is not told if the user has decided how ranks wait.
bool is_told_of_oversubscription(const LocalRank& rank);

/// A client that spawns may pass its own variables on. This removes those that we set to describe that client.
Environment without_launcher_settings(const Environment& handed_on, const LocalRank& parent);

}  // namespace iolaus::pmix
