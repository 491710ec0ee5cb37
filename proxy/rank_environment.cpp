#include "proxy/rank_environment.hpp"

#include <algorithm>

#include "proxy/slurm_variables.hpp"
#include "tree/start/starter.hpp"

namespace iolaus {
namespace {

/// Such values would lead an MPI library to the wrong server, or mislead it about its host and binding.
bool belongs_to_another_job(std::string_view name, const Environment& of_mpiexec) {
    const bool is_pmix_setting = name.starts_with("PMIX_MCA_") || name == "PMIX_INSTALL_PREFIX";
    if (name.starts_with("PMI_") || name.starts_with("PMIX_")) return !is_pmix_setting;
    if (name.starts_with("OMPI_COMM_WORLD_") || name.starts_with("HYDI_")) return true;
    // Users set these too. They are another job's only where mpiexec is itself a rank, of Hydra's or ours.
    return (name == "HYDRA_USER_PROVIDED_BINDING" || name == "MPIR_CVAR_CH3_INTERFACE_HOSTNAME") &&
           of_mpiexec.has("MPI_LOCALRANKID");
}

bool is_inherited(const std::string& name, const Inheritance& inheritance) {
    const auto& names = inheritance.names;
    return (std::find(names.begin(), names.end(), name) != names.end()) == inheritance.only_named;
}

}  // namespace

Environment user_environment(const JobPlan& plan, const AppPlan& app, const Host& host,
                             const Environment& login, StarterKind starter) {
    Environment environment;
    for (const auto& [name, value] : login) {
        // srun and qrsh hand the proxy a copy of mpiexec's environment, which must pass the same filter.
        const bool is_hosts_own =
            starter == StarterKind::ssh || starter == StarterKind::rsh || plan.inherited.get(name) != value;
        if (!host.is_local && !belongs_to_another_job(name, plan.inherited) &&
            (is_hosts_own || is_inherited(name, app.inheritance))) {
            environment.set(name, value);
        }
    }
    for (const auto& [name, value] : plan.inherited) {
        if (belongs_to_another_job(name, plan.inherited) || !is_inherited(name, app.inheritance)) continue;
        const RemoteVariable treatment =
            host.is_local ? RemoteVariable::sent : treatment_of(name, starter, plan.inherited);
        if (treatment == RemoteVariable::sent) environment.set(name, value);
        if (treatment == RemoteVariable::sent_if_unset) environment.set_default(name, value);
    }
    if (!app.directory.empty() && environment.has("PWD")) environment.set("PWD", app.directory);
    environment.merge(app.variables);
    return environment;
}

void add_rank_variables(Environment& environment, const LocalRank& rank, const Host& host,
                        const LaunchSettings& settings) {
    const JobPlan& plan = rank.job.plan;
    const std::string local_rank = std::to_string(rank.local_index);
    const std::string local_size = std::to_string(rank.job.ranks.size());
    environment.set("MPI_LOCALRANKID", local_rank);
    environment.set("MPI_LOCALNRANKS", local_size);
    environment.set("PMI_HOSTNAME", host.name);
    if (!settings.starter.interface.empty()) {
        environment.set("MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", settings.starter.interface);
    } else if (settings.propagate_host_names) {
        environment.set("MPIR_CVAR_CH3_INTERFACE_HOSTNAME", host.name);
    }
    environment.set_default("GFORTRAN_UNBUFFERED_PRECONNECTED", "y");
    set_slurm_variables(environment, plan, rank.id, rank.local_index);

    environment.set("OMPI_COMM_WORLD_RANK", std::to_string(rank.id));
    environment.set("OMPI_COMM_WORLD_SIZE", std::to_string(plan.size()));
    environment.set("OMPI_COMM_WORLD_LOCAL_RANK", local_rank);
    environment.set("OMPI_COMM_WORLD_LOCAL_SIZE", local_size);
    environment.set("OMPI_COMM_WORLD_NODE_RANK", local_rank);
    environment.set("OMPI_UNIVERSE_SIZE", std::to_string(plan.open_mpi_universe_size()));
}

}  // namespace iolaus
