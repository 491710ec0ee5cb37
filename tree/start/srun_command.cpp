#include "tree/start/srun_command.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

/// Before 23.11, a step that names no GPUs gets a copy of the job's request, which is wrong for one task a
/// node. Slurm does not count GPUs per socket in a step, and gives this request all that the job has on each
/// node (_step_get_gres_needed). From 23.11 on it is ignored, as an external launcher's step gets everything.
constexpr const char* all_gpus_option = "--gpus-per-socket=1";

/// Ranges keep 10,000 hosts within one argument. Slurm before 23.11 allows nothing to follow a range.
std::string slurm_node_list(const std::vector<std::string>& hosts) {
    std::vector<std::string> numbered;
    std::vector<std::string> pieces;
    for (const std::string& name : hosts) {
        (std::isdigit(static_cast<unsigned char>(name.back())) != 0 ? numbered : pieces).push_back(name);
    }
    if (!numbered.empty()) pieces.push_back(fold_host_names(numbered));
    return join(pieces, ",");
}

/// One task on each node, which gets all that the job holds there, even beside other steps.
Words step_options(const std::vector<std::string>& hosts) {
    return {fmt::format("--nodes={}", hosts.size()),
            fmt::format("--ntasks={}", hosts.size()),
            "--ntasks-per-node=1",
            "--nodelist=" + slurm_node_list(hosts),
            "--overlap",
            "--whole",
            "--cpu-bind=none",
            "--mpi=none",
            "--export=ALL",
            "--input=none",
            "--kill-on-bad-exit=0",
            "--no-kill",
            "--wait=0",
            "--quiet"};
}

/// Whether a request such as "2" or "a100:2" is for more than nothing.
bool is_nonzero_request(std::string_view request) {
    const auto items = split(request, ',');
    return std::any_of(items.begin(), items.end(),
                       [](std::string_view item) { return !item.empty() && split(item, ':').back() != "0"; });
}

/// Whether sbatch or salloc was given an option that asks for GPUs for this component of the job.
bool requests_gpus(const Environment& environment, std::uint32_t component) {
    for (const char* option : {"GPUS", "GPUS_PER_NODE", "GPUS_PER_SOCKET", "GPUS_PER_TASK", "NTASKS_PER_GPU"}) {
        auto request = environment.get(fmt::format("SLURM_{}_HET_GROUP_{}", option, component));
        if (!request && component == 0) request = environment.get(fmt::format("SLURM_{}", option));
        if (request && is_nonzero_request(*request)) return true;
    }
    return false;
}

/// These tell srun which job and cluster are meant, how to reach and prove itself to Slurm, and how the job's
/// fabric is set up. None of them changes the shape of the step.
bool is_needed_by_srun(std::string_view name) {
    constexpr std::array<std::string_view, 6> names = {
        "SLURM_JOB_ID",  "SLURM_HET_SIZE", "SLURM_WORKING_CLUSTER",
        "SLURM_STEPMGR", "SLURM_JWT",      "SLURM_NETWORK"};
    return std::find(names.begin(), names.end(), name) != names.end() || name.starts_with("SLURM_CONF") ||
           name.starts_with("SLURM_SACK_");
}

}  // namespace

Words srun_command(const StarterSettings& settings, const std::vector<std::string>& hosts, const Words& proxy,
                   const Environment& environment, bool assumes_gpus) {
    std::map<std::uint32_t, std::vector<std::string>> components;
    for (const std::string& name : hosts) {
        const auto entry = settings.slurm_components.find(name);
        components[entry != settings.slurm_components.end() ? entry->second : 0].push_back(name);
    }
    const bool is_heterogeneous = environment.has("SLURM_HET_SIZE") || !settings.slurm_components.empty();
    Words words = {settings.program.empty() ? "srun" : settings.program};
    for (const auto& [component, names] : components) {
        if (words.size() > 1) words.emplace_back(":");
        if (is_heterogeneous) words.push_back(fmt::format("--het-group={}", component));
        append(words, step_options(names));
        if (requests_gpus(environment, component) || (assumes_gpus && component == 0)) {
            words.emplace_back(all_gpus_option);
        }
        append(words, extra_arguments(settings));
        append(words, proxy);
    }
    return words;
}

Environment srun_environment(const Environment& ours) {
    Environment kept;
    for (const auto& [name, value] : ours) {
        const bool is_slurms = name.starts_with("SLURM_") || name.starts_with("SRUN_");
        if (!is_slurms || is_needed_by_srun(name)) kept.set(name, value);
    }
    if (const auto old_spelling = ours.get("SLURM_JOBID")) kept.set_default("SLURM_JOB_ID", *old_spelling);
    kept.set("SLURM_EXTERNAL_LAUNCHER", "1");  // The option of that name is fatal before 23.11.
    return kept;
}

bool launch_host_has_slurm_gpus(const Environment& environment) {
    return environment.has("SLURM_JOB_GPUS") || environment.has("SLURM_STEP_GPUS");
}

}  // namespace iolaus::start
