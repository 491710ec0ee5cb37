// Which of mpiexec's variables describe only its own host, and so must not replace another host's.
#include <algorithm>

#include "base/text.hpp"
#include "tree/start/starter.hpp"

namespace iolaus {
namespace start {
namespace {

/// Names separated by spaces; a final * matches any ending. The first list that fits decides.
struct VariableRules {
    std::string_view withheld;
    std::string_view sent;
    std::string_view sent_if_unset;
};

constexpr VariableRules login_rules = {.withheld = "DISPLAY"};

constexpr VariableRules slurm_rules = {
    .withheld =
        "SLURMD_* SLURM_STEP* SLURM_SRUN_* SLURM_PMI* SLURM_CPU_BIND* SLURM_MEM_BIND* SLURM_NODEID "
        "SLURM_PROCID SLURM_LOCALID SLURM_GTIDS SLURM_TASK_PID SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE "
        "SLURM_JOB_GPUS SLURM_TOPOLOGY_* SLURM_CONF",
    .sent =
        "SLURM_CPUS_PER_TASK SLURM_JOB_NAME SLURM_JOB_NODELIST SLURM_JOB_NUM_NODES SLURM_JOB_CPUS_PER_NODE "
        "SLURM_NODELIST SLURM_NNODES SLURM_NTASKS* SLURM_NPROCS SLURM_TASKS_PER_NODE",
    .sent_if_unset = "SLURM_* SBATCH_*"};

constexpr VariableRules pbs_rules = {
    .withheld = "DISPLAY PBS_NODENUM PBS_VNODENUM PBS_TASKNUM PBS_MOMPORT PBS_JOBCOOKIE PBS_NODEFILE",
    .sent_if_unset = "PBS_* NCPUS"};

constexpr VariableRules lsf_rules = {.withheld = "DISPLAY LSF_PM_TASKID LS_JOBPID LSB_JOBRES_* LSB_BIND_*",
                                     .sent_if_unset = "LSB_* LSF_* EGO_* HOSTTYPE TMPDIR"};

constexpr VariableRules grid_engine_rules = {
    .withheld = "DISPLAY PE_HOSTFILE SGE_BINDING SGE_JOB_SPOOL_DIR",
    .sent_if_unset = "SGE_* JOB_* ARC HOSTNAME QUEUE NSLOTS NHOSTS NQUEUES TMP TMPDIR"};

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
    const auto patterns = split_words(list);
    return std::any_of(patterns.begin(), patterns.end(), [&](std::string_view pattern) {
        return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                      : name == pattern;
    });
}

/// PBS makes the job's directory only on hosts where it starts a task, and then sets TMPDIR itself.
bool is_pbs_job_directory(std::string_view name, const Environment& all) {
    if (name != "TMPDIR") return false;
    const auto job = all.get("PBS_JOBID");
    return job && all.get(name).value_or("").find(*job) != std::string::npos;
}

/// Whether it still has the value that the scheduler chose for the first host. A single thread
/// is always taken for the script's wish.
bool is_first_hosts_share(std::string_view name, StarterKind kind, const Environment& all) {
    if (kind == StarterKind::pbs && name == "OMP_NUM_THREADS") {
        return all.get(name) == all.get("NCPUS") && all.get(name) != "1";
    }
    return kind == StarterKind::slurm && name.ends_with("_VISIBLE_DEVICES") &&
           all.get(name) == all.get("SLURM_JOB_GPUS");
}

}  // namespace
}  // namespace start

RemoteVariable treatment_of(std::string_view name, StarterKind kind, const Environment& all) {
    if (kind != StarterKind::fork && start::is_pbs_job_directory(name, all)) return RemoteVariable::withheld;
    if (start::is_first_hosts_share(name, kind, all)) return RemoteVariable::sent_if_unset;
    const start::VariableRules rules = start::rules_of(kind);
    if (start::is_listed(name, rules.withheld)) return RemoteVariable::withheld;
    if (start::is_listed(name, rules.sent)) return RemoteVariable::sent;
    return start::is_listed(name, rules.sent_if_unset) ? RemoteVariable::sent_if_unset : RemoteVariable::sent;
}

}  // namespace iolaus
