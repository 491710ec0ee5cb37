#include "proxy/rank_environment.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "proxy/gpu_lists.hpp"
#include "proxy/slurm_variables.hpp"
#include "tree/start/starter.hpp"
#include "tree/start/variables.hpp"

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

/// Without the scheduler's list a rank would use other jobs' GPUs, so -genvnone and -genvlist keep it.
bool is_kept_gpu_list(std::string_view name, const JobPlan& plan, const AppPlan& app) {
    return app.inheritance.only_named && is_gpu_list(name) && is_in_batch_job(plan.inherited);
}

Environment launch_host_environment(const JobPlan& plan, const AppPlan& app) {
    return plan.inherited.filter([&](std::string_view name) {
        return !belongs_to_another_job(name, plan.inherited) &&
               (is_inherited(name, app.inheritance) || is_kept_gpu_list(name, plan, app));
    });
}

/// The proxy's own variables. srun and qrsh add copies of mpiexec's, which must pass -genvlist as those do.
Environment own_variables(const JobPlan& plan, const AppPlan& app, const Environment& login,
                          StarterKind starter) {
    const bool is_login = starter == StarterKind::ssh || starter == StarterKind::rsh;
    return login.filter([&](std::string_view name) {
        if (belongs_to_another_job(name, plan.inherited)) return false;
        // On the launch host, the step's own values can equal those of the batch script.
        const bool is_the_steps =
            starter == StarterKind::slurm && treatment_of(name, starter) == RemoteVariable::withheld;
        const bool is_copy =
            !is_login && !is_the_steps && !is_gpu_list(name) && plan.inherited.get(name) == login.get(name);
        return !is_copy || is_inherited(name, app.inheritance);
    });
}

bool reaches_remote_host(std::string_view name, const Inheritance& inheritance, StarterKind starter) {
    const auto& prefixes = inheritance.login_prefixes;
    if (prefixes.empty() || (starter != StarterKind::ssh && starter != StarterKind::rsh)) return true;
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](const auto& prefix) { return name.starts_with(prefix); });
}

Environment remote_environment(const JobPlan& plan, const AppPlan& app, Environment login,
                               StarterKind starter) {
    add_pbs_gpu_list(login, plan.inherited);
    Environment environment = own_variables(plan, app, login, starter);
    for (const auto& [name, value] : plan.inherited) {
        if (belongs_to_another_job(name, plan.inherited) || !is_inherited(name, app.inheritance)) continue;
        if (!reaches_remote_host(name, app.inheritance, starter)) continue;
        if (is_host_name(name, plan.inherited)) {
            environment.set_default(name, this_host_name());
        } else if (is_gpu_list(name)) {
            if (gpu_list_applies(name, plan.inherited, login, starter)) environment.set(name, value);
        } else {
            const RemoteVariable treatment = treatment_of(name, starter, plan.inherited);
            if (treatment == RemoteVariable::sent) environment.set(name, value);
            if (treatment == RemoteVariable::sent_if_unset) environment.set_default(name, value);
        }
    }
    return Environment::from_text(environment.text());  // which the ranks can share
}

}  // namespace

bool is_inherited(std::string_view name, const Inheritance& inheritance) {
    const auto& names = inheritance.names;
    return (std::find(names.begin(), names.end(), name) != names.end()) == inheritance.only_named;
}

Environment user_environment(const JobPlan& plan, const AppPlan& app, const Host& host,
                             const Environment& login, StarterKind starter) {
    Environment environment =
        host.is_local ? launch_host_environment(plan, app) : remote_environment(plan, app, login, starter);
    if (!app.directory.empty() && environment.has("PWD")) environment.set("PWD", app.directory);
    environment.merge(app.variables);
    return environment;
}

std::optional<std::uint32_t> chunk_threads_of(const JobPlan& plan, RankId rank) {
    std::uint64_t end = 0;
    for (const ThreadRun& run : plan.placement.chunk_threads) {
        end += run.ranks;
        if (rank < end && is_inherited("OMP_NUM_THREADS", plan.apps[plan.app_of(rank)].inheritance))
            return run.threads;
    }
    return std::nullopt;
}

void add_rank_variables(Environment& environment, const LocalRank& rank, const Host& host,
                        const TreeSettings& settings) {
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
    if (const auto threads = chunk_threads_of(plan, rank.id)) {
        environment.set("OMP_NUM_THREADS", std::to_string(*threads));
        if (!plan.apps[rank.app].variables.has("NCPUS")) environment.set("NCPUS", std::to_string(*threads));
    }
    set_slurm_variables(environment, plan, rank.id, rank.local_index);

    environment.set("OMPI_COMM_WORLD_RANK", std::to_string(rank.id));
    environment.set("OMPI_COMM_WORLD_SIZE", std::to_string(plan.size()));
    environment.set("OMPI_COMM_WORLD_LOCAL_RANK", local_rank);
    environment.set("OMPI_COMM_WORLD_LOCAL_SIZE", local_size);
    environment.set("OMPI_COMM_WORLD_NODE_RANK", local_rank);
    environment.set("OMPI_UNIVERSE_SIZE", std::to_string(plan.open_mpi_universe_size()));
}

void add_pals_variables(Environment& environment, const LocalRank& rank, HostId host) {
    const JobPlan& plan = rank.job.plan;
    if (!plan.apps[rank.app].gets_pals_variables) return;
    RangeSet earlier_hosts;  // those whose first rank comes before this host's
    for (const RankLayout::Block& block : plan.layout.cycle()) {
        const bool has_host = host >= block.first_host && host - block.first_host < block.hosts;
        earlier_hosts.add(
            RangeSet::counting(block.first_host, has_host ? host - block.first_host : block.hosts));
        if (has_host) break;
    }
    environment.set("PALS_NODEID", std::to_string(earlier_hosts.size()));
    environment.set("PALS_RANKID", std::to_string(rank.id));
    for (const char* name : {"PALS_LOCAL_RANKID", "PMI_LOCAL_RANK"})
        environment.set(name, std::to_string(rank.local_index));
    for (const char* name : {"PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"})
        environment.set(name, std::to_string(rank.job.ranks.size()));
}

}  // namespace iolaus
