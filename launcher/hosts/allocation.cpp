#include "launcher/hosts/allocation.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/host_pattern.hpp"
#include "launcher/hosts/slurm.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

std::string required_variable(const Environment& environment, std::string_view name) {
    if (auto value = filled_variable(environment, name)) return *value;
    fail("{} is not set", name);
}

Allocation read_node_file(const Environment& environment, std::string_view variable) {
    const std::string path = required_variable(environment, variable);
    return {.hosts = parse_host_file(read_typed_file(path, variable), path)};
}

Allocation read_grid_engine(const Environment& environment) {
    const std::string path = required_variable(environment, "PE_HOSTFILE");
    return {.hosts = parse_grid_engine_file(read_typed_file(path, "PE_HOSTFILE"), path)};
}

bool lsf_is_present(const Environment& environment) {
    return filled_variable(environment, "LSB_MCPU_HOSTS") ||
           filled_variable(environment, "LSB_DJOB_HOSTFILE") || filled_variable(environment, "LSB_HOSTS");
}

Allocation read_lsf(const Environment& environment) {
    if (!filled_variable(environment, "LSB_MCPU_HOSTS")) {
        if (filled_variable(environment, "LSB_DJOB_HOSTFILE"))
            return read_node_file(environment, "LSB_DJOB_HOSTFILE");
        if (const auto names = filled_variable(environment, "LSB_HOSTS")) {
            return {.hosts = parse_host_list(*names, "LSB_HOSTS")};
        }
    }
    return {.hosts = parse_lsf_hosts(required_variable(environment, "LSB_MCPU_HOSTS"))};
}

// In Hydra's order. Slurm comes first because its compatibility layer sets PBS's variables too.
constexpr std::array<Scheduler, 6> known_schedulers = {{
    {"slurm", "Slurm", StarterKind::slurm, slurm_is_present, read_slurm},
    {"ll", "LoadLeveler", StarterKind::ssh,
     [](const Environment& from) { return filled_variable(from, "LOADL_HOSTFILE").has_value(); },
     [](const Environment& from) { return read_node_file(from, "LOADL_HOSTFILE"); }},
    {"lsf", "LSF", StarterKind::lsf, lsf_is_present, read_lsf},
    {"sge", "Grid Engine", StarterKind::sge,
     [](const Environment& from) { return filled_variable(from, "PE_HOSTFILE").has_value(); },
     read_grid_engine},
    {"pbs", "PBS", StarterKind::pbs,
     [](const Environment& from) { return filled_variable(from, "PBS_NODEFILE").has_value(); },
     [](const Environment& from) { return read_node_file(from, "PBS_NODEFILE"); }},
    {"cobalt", "Cobalt", StarterKind::ssh,
     [](const Environment& from) { return filled_variable(from, "COBALT_NODEFILE").has_value(); },
     [](const Environment& from) { return read_node_file(from, "COBALT_NODEFILE"); }},
}};

HostEntry allocated_host(std::string_view name, std::string_view slots) {
    if (slots.empty()) fail("the number of slots is missing after {}", excerpt(name));
    return {.name = std::string(name), .slots = parse_slots(slots)};
}

}  // namespace

const Scheduler* find_scheduler(const std::string& requested, const Environment& environment) {
    const std::string name = lower_case(requested);
    for (const Scheduler& scheduler : known_schedulers) {
        if (name.empty() ? scheduler.is_present(environment) : scheduler.name == name) return &scheduler;
    }
    if (name.empty() || name == "user") return nullptr;
    fail("unknown resource manager {}; use slurm, pbs, lsf, sge, cobalt, ll or user", excerpt(requested));
}

Allocation read_allocation(const Scheduler& scheduler, const Environment& environment) {
    try {
        return scheduler.read(environment);
    } catch (const Error& error) {
        fail("cannot use the {} allocation (-rmk user ignores it): {}", scheduler.title, error.what());
    }
}

std::string warning_for_hostless_job(const Environment& environment) {
    for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID", "COBALT_JOBID"}) {
        if (!filled_variable(environment, name)) continue;
        return fmt::format(
            "{} is set but the job's hosts are not, so every rank runs on this host; -rmk user accepts that",
            name);
    }
    return {};
}

bool pbs_set_threads(const Environment& environment) {
    const auto threads = filled_variable(environment, "OMP_NUM_THREADS");
    return threads && threads == environment.get("NCPUS") &&
           (environment.has("PBS_JOBID") || environment.has("PBS_NODEFILE"));
}

HostList parse_grid_engine_file(std::string_view bytes, std::string_view path) {
    HostListBuilder list(path);
    for_each_line(bytes, path, [&](std::string_view line, std::uint32_t /*number*/) {
        const std::string_view name = take_list_item(line);
        list.add(allocated_host(name, take_list_item(line)));
    });
    return list.finish();
}

HostList parse_lsf_hosts(std::string_view text) {
    HostListBuilder list("LSB_MCPU_HOSTS");
    try {
        for (std::string_view name; !(name = take_list_item(text)).empty();) {
            list.add(allocated_host(name, take_list_item(text)));
        }
    } catch (const Error& error) {
        fail("LSB_MCPU_HOSTS: {}", error.what());
    }
    return list.finish();
}

std::optional<std::string> filled_variable(const Environment& environment, std::string_view name) {
    auto value = environment.get(name);
    return value && !value->empty() ? value : std::nullopt;
}

}  // namespace iolaus::planning
