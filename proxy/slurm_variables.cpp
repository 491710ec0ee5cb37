#include "proxy/slurm_variables.hpp"

namespace iolaus {

void set_slurm_variables(Environment& environment, const JobPlan& plan, RankId rank,
                         std::uint32_t local_index) {
    // Intel MPI would work out which ranks share a host from Slurm's counts. Where the ranks are placed in any
    // other way, as with -ppn or -hosts, it then fails in MPI_Init or uses the network within a host.
    if (environment.has("SLURM_NODELIST"))
        environment.set_default("I_MPI_NODEMAP_ALGORITHM", "pmi_process_mapping");

    if (!environment.has("SLURM_PROCID") && !environment.has("SLURMD_NODENAME")) return;
    const Environment& typed = plan.apps[plan.app_of(rank)].variables;
    const auto set = [&](const char* name, std::uint32_t value) {
        if (!typed.has(name)) environment.set(name, std::to_string(value));
    };
    set("SLURM_PROCID", rank);
    set("SLURM_LOCALID", local_index);

    // The job's own counts stay, as programs size their spawns by them. Where the job has none, the values
    // here come from our srun, and count proxies.
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS"}) {
        if (environment.has(name) && !plan.inherited.has(name)) set(name, plan.size());
    }
    for (const char* name : {"SLURM_NTASKS_PER_NODE", "SLURM_GPUS_PER_SOCKET"}) {
        if (typed.has(name) || !environment.has(name)) continue;
        const auto of_job = plan.inherited.get(name);
        of_job ? environment.set(name, *of_job) : environment.unset(name);
    }
}

}  // namespace iolaus
