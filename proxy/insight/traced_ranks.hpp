// Which of a rank's processes have stacks that are worth reading.
#pragma once

#include "proxy/insight/proc_files.hpp"

namespace iolaus::insight {

struct TracedRank {
    JobId job = 0;
    RankId rank = 0;
    pid_t pid = 0;
};

/// The path of its program, or its name where that cannot be read.
std::string program_of(const ProcessReading& process);
/// The rank's MPI processes or, if it has none, all but the shells that only wait for another.
std::vector<ProcessReading> processes_worth_showing(pid_t rank);

}  // namespace iolaus::insight
