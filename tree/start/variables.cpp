// Which of mpiexec's variables describe only its own host, and so must not replace another host's.
#include "tree/start/variables.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tree/start/starter.hpp"

namespace iolaus {
namespace start {
namespace {

// Each list has names separated by spaces. A * at either end of a name matches any text.

constexpr std::string_view gpu_lists =
    "*_VISIBLE_DEVICES ZE_AFFINITY_MASK GPU_DEVICE_ORDINAL OFFLOAD_DEVICES HABANA_VISIBLE_MODULES "
    "NEURON_RT_VISIBLE_CORES";

/// What schedulers record about the GPUs that a job holds on one host.
constexpr std::string_view gpu_records =
    "SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE CUDA_VISIBLE_DEVICES_ORIG "
    "SGE_HGR_*";

/// What schedulers set for one host or one task. It is wrong on any other host, even one reached by ssh.
constexpr std::string_view per_host_variables =
    "SLURMD_* SLURM_STEP* SLURM_SRUN_* SLURM_PMI* SLURM_CPU_BIND* SLURM_MEM_BIND* SLURM_NODEID SLURM_PROCID "
    "SLURM_LOCALID SLURM_GTIDS SLURM_TASK_PID SLURM_CPUS_ON_NODE SLURM_TOPOLOGY_* "
    "PBS_NODENUM PBS_VNODENUM PBS_TASKNUM PBS_MOMPORT "
    "LSF_PM_TASKID LS_JOBPID LSB_JOBRES_* LSB_BIND_* SGE_BINDING SGE_JOB_SPOOL_DIR";

/// The first list that has a name decides.
struct VariableRules {
    std::string_view withheld;
    std::string_view sent;
    std::string_view sent_if_unset;
};

constexpr VariableRules login_rules = {.withheld = "DISPLAY"};

constexpr VariableRules slurm_rules = {
    .withheld = "SLURM_CONF",
    .sent =
        "SLURM_CPUS_PER_TASK SLURM_JOB_NAME SLURM_JOB_NODELIST SLURM_JOB_NUM_NODES SLURM_JOB_CPUS_PER_NODE "
        "SLURM_NODELIST SLURM_NNODES SLURM_NTASKS* SLURM_NPROCS SLURM_TASKS_PER_NODE",
    .sent_if_unset = "SLURM_* SBATCH_* CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"};

constexpr VariableRules pbs_rules = {.withheld = "DISPLAY PBS_JOBCOOKIE PBS_NODEFILE",
                                     .sent_if_unset = "PBS_* NCPUS"};

constexpr VariableRules lsf_rules = {.withheld = "DISPLAY",
                                     .sent_if_unset = "LSB_* LSF_* EGO_* HOSTTYPE TMPDIR"};

constexpr VariableRules grid_engine_rules = {
    .withheld = "DISPLAY PE_HOSTFILE",
    .sent_if_unset = "SGE_* JOB_* ARC QUEUE NSLOTS NHOSTS NQUEUES TMP TMPDIR"};

VariableRules rules_of(StarterKind kind) {
    switch (kind) {
    case StarterKind::ssh:
    case StarterKind::rsh: return login_rules;
    case StarterKind::slurm: return slurm_rules;
    case StarterKind::pbs: return pbs_rules;
    case StarterKind::lsf: return lsf_rules;
    case StarterKind::sge: return grid_engine_rules;
    case StarterKind::fork:
    case StarterKind::manual: break;
    }
    return {};
}

bool is_listed(std::string_view name, std::string_view list) {
    const auto patterns = split(list, ' ');
    return std::any_of(patterns.begin(), patterns.end(), [&](std::string_view pattern) {
        if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
        if (pattern.ends_with('*')) return name.starts_with(pattern.substr(0, pattern.size() - 1));
        return !pattern.empty() && name == pattern;
    });
}

/// PBS makes the job's directory only on hosts where it starts a task, and then sets TMPDIR itself.
bool is_pbs_job_directory(std::string_view name, const Environment& all) {
    if (name != "TMPDIR") return false;
    const auto job = all.get("PBS_JOBID");
    return job && all.get(name).value_or("").find(*job) != std::string::npos;
}

/// PBS sets OMP_NUM_THREADS and NCPUS alike, for each chunk. If they differ, the script set the first.
bool is_pbs_thread_count(std::string_view name, StarterKind kind, const Environment& all) {
    return kind == StarterKind::pbs && name == "OMP_NUM_THREADS" && all.get(name) == all.get("NCPUS");
}

}  // namespace
}  // namespace start

bool is_gpu_list(std::string_view name) {
    return start::is_listed(name, start::gpu_lists);
}

bool is_host_name(std::string_view name, const Environment& environment) {
    if (name != "HOST") return name == "HOSTNAME";
    // tcsh exports HOST along with VENDOR, and some profiles along with HOSTNAME. Users and conda have
    // other uses for the name.
    const auto host_name = environment.get("HOSTNAME");
    const auto host = environment.get(name);
    if (!host || !host_name) return environment.has("VENDOR");
    return split(*host, '.').front() == split(*host_name, '.').front();
}

Environment without_host_variables(const Environment& environment) {
    return environment.filter([&](std::string_view name) {
        return !is_gpu_list(name) && !start::is_listed(name, start::gpu_records) &&
               !is_host_name(name, environment);
    });
}

RemoteVariable treatment_of(std::string_view name, StarterKind kind, const Environment& all) {
    if (kind == StarterKind::fork) return RemoteVariable::sent;
    const start::VariableRules rules = start::rules_of(kind);
    for (const std::string_view list : {start::gpu_records, start::per_host_variables, rules.withheld}) {
        if (start::is_listed(name, list)) return RemoteVariable::withheld;
    }
    if (start::is_pbs_job_directory(name, all)) return RemoteVariable::withheld;
    if (start::is_pbs_thread_count(name, kind, all)) return RemoteVariable::sent_if_unset;
    if (start::is_listed(name, rules.sent)) return RemoteVariable::sent;
    return start::is_listed(name, rules.sent_if_unset) ? RemoteVariable::sent_if_unset : RemoteVariable::sent;
}

}  // namespace iolaus
