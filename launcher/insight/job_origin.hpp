// Who started a launch, when, and in which batch job: what a site needs to account for it.
#pragma once

#include <string>

namespace iolaus::insight {

struct JobOrigin {
    std::string user;  ///< the name, or the number if it has none
    std::string batch_job;  ///< Slurm's or PBS's id, in full; empty outside a batch job
    std::string start_time;  ///< in UTC, as "2026-01-31T09:30:00Z"

    /// For a launch that began `age` seconds ago. Looking up the user can block.
    static JobOrigin of_this_process(double age);
};

}  // namespace iolaus::insight
