// Asking Slurm or PBS where a batch job runs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace iolaus::insight {

struct BatchJob {
    std::string id;  ///< as the job's own processes know it, which differs for a task of a Slurm array
    std::string first_host;
    bool admits_srun = false;  ///< it is a Slurm job of this user's
};

// These read the output of squeue and of `qstat -f`. They return nothing if it lists no job, and throw Error
// unless the job is running.
std::optional<BatchJob> parse_slurm_job(std::string_view listing, const std::string& id);
std::optional<BatchJob> parse_pbs_job(std::string_view listing, const std::string& id);

/// Throws Error unless the job is running.
BatchJob look_up_batch_job(const std::string& id);

}  // namespace iolaus::insight
