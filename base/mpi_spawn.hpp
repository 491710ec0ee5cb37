// MPI_Comm_spawn, in one form for PMI, PMIx and the messages to mpiexec.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/ranges.hpp"

namespace iolaus {

using KeyValues = std::map<std::string, std::string>;

struct ParentRank {
    JobId job = 0;
    RankId rank = 0;
    IOLAUS_FIELDS(job, rank)
};

struct SpawnRequest {
    struct App {
        std::vector<std::string> arguments;
        std::uint32_t ranks = 0;
        Environment variables;
        KeyValues info;  ///< under the keys of MPI_Comm_spawn; unknown ones are ignored
        IOLAUS_FIELDS(arguments, ranks, variables, info)
    };
    ParentRank parent;
    std::vector<App> commands;
    KeyValues initial_keys;
    IOLAUS_FIELDS(parent, commands, initial_keys)
};

struct SpawnResult {
    std::string error;  ///< empty if all the new ranks have started
    JobId job = 0;
    std::string job_name;
    std::uint32_t size = 0;
    IOLAUS_FIELDS(error, job, job_name, size)
};

}  // namespace iolaus
