// Asking Slurm or PBS where a batch job runs.
#pragma once

#include <string>

namespace iolaus::insight {

struct BatchJob {
    std::string id;  ///< as the job's own processes know it, which differs for a task of a Slurm array
    std::string first_host;
    bool admits_srun = false;  ///< it is a Slurm job of this user's
};

/// Throws Error unless the job is running.
BatchJob look_up_batch_job(const std::string& id);

}  // namespace iolaus::insight
