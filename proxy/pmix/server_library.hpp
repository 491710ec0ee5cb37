// Which libpmix the server loads in place of the one that it was built with.
#pragma once

#include <optional>

#include "proxy/local_job.hpp"

namespace iolaus::pmix {

struct ServerLibrary {
    std::string path;
    std::optional<std::string> search_path;  ///< the LD_LIBRARY_PATH under which a rank loaded it
};

/// The library that IOLAUS_PMIX_LIBRARY names for the job. Throws Error if it cannot be loaded.
std::optional<ServerLibrary> library_chosen_by_user(const JobPlan& plan);

/// The library that the rank has loaded, if its version is one that Open MPI 5 uses. MPI Sessions need a
/// server of about the client's version. Returns nothing if the file exists only in the rank's container.
std::optional<ServerLibrary> library_of_client(const LocalRank& rank, std::string_view version);

}  // namespace iolaus::pmix
