#include "proxy/gpu_lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/rank_environment.hpp"
#include "tree/start/pbs_site.hpp"
#include "tree/start/variables.hpp"

namespace iolaus {
namespace {

enum class GpuListAuthor : std::uint8_t { user, scheduler, unknown };

std::vector<std::string> gpus_in(const Environment& environment, std::string_view name) {
    return split_gpu_list(environment.get(name).value_or(""));
}

/// Slurm and LSF record the job's GPUs in a variable of their own. Other schedulers do not.
constexpr std::array gpu_record_names = {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES_ORIG"};

bool has_gpu_record(const Environment& environment) {
    return std::any_of(gpu_record_names.begin(), gpu_record_names.end(),
                       [&](const char* name) { return !gpus_in(environment, name).empty(); });
}

bool has_uuids(std::string_view list) {
    return list.starts_with("GPU-") || list.starts_with("MIG-");
}

bool counts_from_zero(const std::vector<std::string>& gpus) {
    std::size_t next = 0;
    return std::all_of(gpus.begin(), gpus.end(),
                       [&](const std::string& gpu) { return gpu == std::to_string(next++); });
}

/// A scheduler writes the numbers that it recorded, their UUIDs, or 0, 1, ... if a cgroup hides other GPUs.
GpuListAuthor author_of(const std::string& list, const Environment& of_mpiexec) {
    if (list == "NoDevFiles") return GpuListAuthor::scheduler;
    const std::vector<std::string> gpus = split_gpu_list(list);
    if (!has_gpu_record(of_mpiexec)) {
        // Slurm never sets a list without the record, but a site may set an empty one on hosts without GPUs.
        const bool is_slurm = of_mpiexec.has("SLURM_JOB_ID") || of_mpiexec.has("SLURM_JOBID");
        return is_slurm && !gpus.empty() ? GpuListAuthor::user : GpuListAuthor::unknown;
    }
    for (const char* name : gpu_record_names) {
        const std::vector<std::string> recorded = gpus_in(of_mpiexec, name);
        if (recorded.empty() || gpus.size() != recorded.size()) continue;
        if (gpus == recorded || has_uuids(list) || counts_from_zero(gpus)) return GpuListAuthor::scheduler;
    }
    return GpuListAuthor::user;
}

/// Intel's "1.0" is a tile of GPU 1.
bool is_sublist(const std::vector<std::string>& part, const std::vector<std::string>& whole) {
    const auto has = [&](std::string_view gpu) {
        return std::find(whole.begin(), whole.end(), gpu) != whole.end();
    };
    return std::all_of(part.begin(), part.end(),
                       [&](std::string_view gpu) { return has(gpu) || has(gpu.substr(0, gpu.find('.'))); });
}

bool has_gpu_list(const Environment& environment) {
    return std::any_of(environment.begin(), environment.end(), [](const Environment::Variable& variable) {
        return is_gpu_list(variable.first) && variable.first != "NVIDIA_VISIBLE_DEVICES";
    });
}

bool applies_in_batch_job(std::string_view name, const Environment& of_mpiexec, const Environment& login) {
    const std::string list = of_mpiexec.get(name).value_or("");
    // Hiding every GPU is always safe. Only users write -1, but PBS writes the empty list too.
    if (list.starts_with('-') || (list.empty() && !has_gpu_list(login))) return true;
    if (author_of(list, of_mpiexec) != GpuListAuthor::user) return false;
    if (login.has(name)) return is_sublist(split_gpu_list(list), gpus_in(login, name));
    // AMD's other lists are indices into ROCr's, so they cannot name a GPU outside it.
    if (login.has("ROCR_VISIBLE_DEVICES")) return true;
    // If Slurm lists GPUs neither here nor there, it does not manage them for this job.
    return is_in_batch_job(login) && !has_gpu_record(login) && !has_gpu_record(of_mpiexec);
}

}  // namespace

std::vector<std::string> split_gpu_list(std::string_view list) {
    std::vector<std::string> names;
    for (const std::string_view item : split(list, ',')) {
        const std::string_view name = trim(item);
        if (name.empty() || name.starts_with('-') || name == "NoDevFiles") break;
        if (std::find(names.begin(), names.end(), name) == names.end()) names.emplace_back(name);
    }
    return names;
}

std::vector<std::string> slurm_gpus(const Environment& environment) {
    return gpus_in(environment, environment.has("SLURM_STEP_GPUS") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS");
}

bool is_in_batch_job(const Environment& environment) {
    const auto names = split_words(
        "SLURM_JOB_ID SLURM_JOBID PBS_JOBID PBS_NODEFILE LSB_JOBID LSB_MCPU_HOSTS PE_HOSTFILE "
        "SGE_JOB_SPOOL_DIR "
        "COBALT_JOBID COBALT_NODEFILE LOADL_HOSTFILE FLUX_JOB_ID OAR_JOB_ID");
    return std::any_of(names.begin(), names.end(),
                       [&](std::string_view name) { return !environment.get(name).value_or("").empty(); });
}

void add_pbs_gpu_list(Environment& login, const Environment& of_mpiexec) {
    const auto job = of_mpiexec.get("PBS_JOBID");
    if (!job || login.has("PBS_JOBID")) return;
    auto home = start::pbs_setting(login, "PBS_MOM_HOME");
    if (!home) home = start::pbs_setting(login, "PBS_HOME");
    const std::string text = home ? read_file(fmt::format("{}/aux/{}.env", *home, *job)).value_or("") : "";
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t equals = line.find('=');
        if (equals != line.npos)
            login.set(std::string(line.substr(0, equals)), std::string(line.substr(equals + 1)));
    }
}

bool gpu_list_applies(std::string_view name, const Environment& of_mpiexec, const Environment& login,
                      StarterKind starter) {
    // A container engine sets this for one container, and has already acted on it.
    if (name == "NVIDIA_VISIBLE_DEVICES" && login.has(name)) return false;
    if (is_in_batch_job(of_mpiexec) || is_in_batch_job(login))
        return applies_in_batch_job(name, of_mpiexec, login);
    if (has_uuids(of_mpiexec.get(name).value_or(""))) return false;
    // Whatever started a proxy by hand may have given it GPUs. A login shell's list is only a default.
    return starter != StarterKind::manual || !login.has(name);
}

std::optional<WithheldGpuList> find_withheld_gpu_list(const Environment& of_mpiexec, const AppPlan& app,
                                                      const Environment& of_rank, const Environment& login) {
    for (const auto& [name, list] : of_mpiexec) {
        if (!is_gpu_list(name) || name == "NVIDIA_VISIBLE_DEVICES" || of_rank.get(name) == list) continue;
        if (app.variables.has(name) || !is_inherited(name, app.inheritance)) continue;
        const GpuListAuthor author = author_of(std::string(list), of_mpiexec);
        WithheldGpuList withheld{std::string(name), split_gpu_list(list).size(), is_in_batch_job(of_mpiexec),
                                 has_gpu_list(of_rank)};
        withheld.host_has_no_gpus =
            !withheld.host_has_list && is_in_batch_job(login) && has_gpu_record(of_mpiexec);
        if (author == GpuListAuthor::user && (withheld.host_has_list || withheld.host_has_no_gpus)) {
            withheld.notice = fmt::format(
                "{0} is not passed on, as the job does not hold all its GPUs there; -genv {0} LIST forces it",
                name);
        } else if (!withheld.host_has_list && !withheld.host_has_no_gpus) {
            withheld.notice = fmt::format(
                "{0} is unset, as it describes only mpiexec's host, so ranks may see other jobs' GPUs; "
                "-genv {0} LIST sets it everywhere",
                name);
        }
        return withheld;
    }
    return std::nullopt;
}

}  // namespace iolaus
