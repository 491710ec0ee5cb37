// Which list of GPUs, such as CUDA_VISIBLE_DEVICES, the ranks of a host get. A scheduler gives a job other
// GPUs on each host, so mpiexec's list may name another job's GPUs there.
#pragma once

#include "tree/plan.hpp"

namespace iolaus {

/// Each name once. CUDA stops at a negative number, and Slurm writes "NoDevFiles" for an empty list.
std::vector<std::string> split_gpu_list(std::string_view list);

/// The GPUs that Slurm gave the job on this host, by their numbers in bus order. Empty if it gave none.
std::vector<std::string> slurm_gpus(const Environment& environment);

bool is_in_batch_job(const Environment& environment);

/// Adds the GPU list that OpenPBS's cgroup hook leaves on each host for processes that come by ssh.
void add_pbs_gpu_list(Environment& login, const Environment& of_mpiexec);

/// Whether mpiexec's value of the GPU list `name` holds on another host, whose proxy has the variables `login`.
bool gpu_list_applies(std::string_view name, const Environment& of_mpiexec, const Environment& login,
                      StarterKind starter);

/// One of mpiexec's GPU lists that the ranks of this host do not get.
struct WithheldGpuList {
    std::string name;
    std::size_t length = 0;
    bool is_in_batch_job = false;
    bool host_has_list = false;
    bool host_has_no_gpus = false;  ///< The scheduler started the proxy, and gave it none.
    std::optional<std::string> notice;  ///< set if the user may have expected otherwise
};

/// `of_rank` is the result of user_environment() for `app`.
std::optional<WithheldGpuList> find_withheld_gpu_list(const Environment& of_mpiexec, const AppPlan& app,
                                                      const Environment& of_rank, const Environment& login);

}  // namespace iolaus
