#include "launcher/hosts/slurm.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_pattern.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

constexpr std::uint32_t max_slurm_components = 1024;  // Slurm's own limit is 128

std::uint32_t parse_slurm_number(std::string_view text) {
    const auto number = parse_number<std::uint32_t>(trim(text));
    if (!number || *number == 0 || *number > max_job_ranks) fail("not a number from 1 to {}", max_job_ranks);
    return *number;
}

/// A variable's parsed value, with its name for messages.
template <typename Value>
struct SlurmValue {
    std::string name;
    Value value;
};
using SlurmHosts = SlurmValue<std::vector<std::string>>;
using SlurmCounts = SlurmValue<std::vector<std::uint32_t>>;

/// The variables of the whole job, or with a suffix those of one component.
struct SlurmVariables {
    const Environment& environment;
    std::string suffix;

    /// Parses the first of the spellings that is set.
    template <typename Value>
    std::optional<SlurmValue<Value>> read(std::initializer_list<std::string_view> spellings,
                                          Value (*parse)(std::string_view)) const {
        for (const std::string_view spelling : spellings) {
            const std::string name = fmt::format("SLURM_{}{}", spelling, suffix);
            const auto text = filled_variable(environment, name);
            try {
                if (text) return SlurmValue<Value>{name, parse(*text)};
            } catch (const Error& error) {
                fail("{}={}: {}", name, excerpt(*text), error.what());
            }
        }
        return std::nullopt;
    }

    std::optional<std::uint32_t> number(std::initializer_list<std::string_view> spellings) const {
        const auto found = read(spellings, parse_slurm_number);
        return found ? std::optional(found->value) : std::nullopt;
    }

    SlurmHosts job_hosts() const {
        if (auto hosts = read({"JOB_NODELIST", "NODELIST"}, parse_slurm_hosts)) return std::move(*hosts);
        fail("SLURM_JOB_NODELIST{} is not set", suffix);
    }

    std::optional<SlurmCounts> tasks_per_node() const {
        return read({"TASKS_PER_NODE", "STEP_TASKS_PER_NODE"}, parse_slurm_counts);
    }

    /// As many tasks as each node has CPUs for.
    std::optional<SlurmCounts> room_per_node() const {
        auto counts = read({"JOB_CPUS_PER_NODE"}, parse_slurm_counts);
        if (!counts) return std::nullopt;
        const std::uint32_t cpus_each = number({"CPUS_PER_TASK"}).value_or(1);
        for (std::uint32_t& count : counts->value) count = std::max(count / cpus_each, 1U);
        return counts;
    }
};

HostList pair_hosts_with_counts(SlurmHosts hosts, const SlurmCounts& counts) {
    if (hosts.value.size() != counts.value.size()) {
        fail("{} has {} but {} has {}", hosts.name, counted(hosts.value.size(), "host"), counts.name,
             counted(counts.value.size(), "count"));
    }
    HostListBuilder list(hosts.name);
    for (std::size_t i = 0; i < hosts.value.size(); ++i) {
        list.add({.name = std::move(hosts.value[i]), .slots = counts.value[i]});
    }
    return list.finish();
}

Allocation allocate_tasks(const SlurmVariables& variables, SlurmHosts hosts, const SlurmCounts& counts) {
    return {.hosts = pair_hosts_with_counts(std::move(hosts), counts),
            .tasks = variables.number({"NTASKS", "NPROCS"}),
            .cpus_per_task = variables.number({"CPUS_PER_TASK"})};
}

Allocation read_slurm_job(const SlurmVariables& variables) {
    SlurmHosts hosts = variables.job_hosts();
    const std::size_t size = hosts.value.size();
    const auto stated = variables.read({"JOB_NUM_NODES", "NNODES"}, parse_slurm_number);
    if (stated && stated->value != size && !variables.environment.has("SLURM_STEP_NODELIST")) {
        fail("{} has {} but {} is {}", hosts.name, counted(size, "host"), stated->name, stated->value);
    }
    if (const auto counts = variables.tasks_per_node())
        return allocate_tasks(variables, std::move(hosts), *counts);
    if (const auto counts = variables.room_per_node())
        return allocate_tasks(variables, std::move(hosts), *counts);

    Allocation allocation =
        allocate_tasks(variables, std::move(hosts), {.value = std::vector<std::uint32_t>(size, 1)});
    allocation.warning = "SLURM_TASKS_PER_NODE is not set, so each host gets 1 slot";
    return allocation;
}

/// Nothing outside a step, or where the counts describe the whole job, as under srun --preserve-env and in
/// salloc's interactive step.
std::optional<Allocation> read_slurm_step(const SlurmVariables& variables) {
    auto hosts = variables.read({"STEP_NODELIST"}, parse_slurm_hosts);
    if (!hosts) return std::nullopt;
    const auto counts = variables.tasks_per_node();
    if (!counts) return std::nullopt;
    std::vector<std::string> of_job = variables.job_hosts().value;
    if (counts->value.size() != hosts->value.size() && counts->value.size() == of_job.size())
        return std::nullopt;
    // A job that was submitted from inside a step inherits that step's list.
    std::sort(of_job.begin(), of_job.end());
    for (const std::string& name : hosts->value) {
        if (!std::binary_search(of_job.begin(), of_job.end(), name)) return std::nullopt;
    }
    return allocate_tasks(variables, std::move(*hosts), *counts);
}

/// For a step whose counts say nothing about the job.
Allocation read_slurm_job_by_cpus(const SlurmVariables& variables) {
    const auto counts = variables.room_per_node();
    if (!counts) return read_slurm_job(variables);
    return {.hosts = pair_hosts_with_counts(variables.job_hosts(), *counts),
            .cpus_per_task = variables.number({"CPUS_PER_TASK"})};
}

/// Slots can outnumber tasks. Drop a component's spare slots, or they would take the next one's ranks.
void drop_spare_slots(Allocation& component) {
    std::uint64_t spare = component.hosts.total_slots();
    spare -= std::min<std::uint64_t>(spare, component.tasks.value_or(max_job_ranks));
    for (auto entry = component.hosts.entries.rbegin(); entry != component.hosts.entries.rend(); ++entry) {
        const auto dropped = static_cast<std::uint32_t>(std::min<std::uint64_t>(spare, entry->slots - 1));
        entry->slots -= dropped;
        spare -= dropped;
    }
}

Allocation read_heterogeneous_job(const Environment& environment, std::uint32_t size) {
    if (size > max_slurm_components) fail("SLURM_HET_SIZE is above the limit of {}", max_slurm_components);
    Allocation whole;
    HostListBuilder list("SLURM_JOB_NODELIST");
    for (std::uint32_t number = 0; number < size; ++number) {
        SlurmVariables variables{environment, fmt::format("_HET_GROUP_{}", number)};
        if (number == 0 && !environment.has("SLURM_JOB_NODELIST_HET_GROUP_0")) variables.suffix.clear();
        Allocation component = read_slurm_job(variables);
        drop_spare_slots(component);
        for (HostEntry& entry : component.hosts.entries) {
            if (number > 0) whole.components.try_emplace(entry.name, number);
            list.add(std::move(entry));
        }
        // One value serves all ranks, so take the smallest: a job that fits must get no warning.
        whole.cpus_per_task =
            number == 0 ? component.cpus_per_task : std::min(whole.cpus_per_task, component.cpus_per_task);
        if (whole.warning.empty()) whole.warning = component.warning;
    }
    whole.hosts = list.finish();
    return whole;
}

}  // namespace

bool slurm_is_present(const Environment& environment) {
    const auto has = [&](std::string_view name) { return filled_variable(environment, name).has_value(); };
    return has("SLURM_JOB_NODELIST") || has("SLURM_NODELIST") || has("SLURM_TASKS_PER_NODE") ||
           has("SLURM_HET_SIZE");
}

Allocation read_slurm(const Environment& environment) {
    const SlurmVariables variables{environment, ""};
    const std::uint32_t components = variables.number({"HET_SIZE"}).value_or(1);
    // In a rank of another mpiexec, the step is that launcher's: its tasks are proxies, not slots.
    const bool in_step_of_proxies =
        environment.has("SLURM_EXTERNAL_LAUNCHER") && environment.has("SLURM_STEP_NODELIST");
    auto step = in_step_of_proxies ? std::nullopt : read_slurm_step(variables);
    if (components > 1) {
        Allocation whole = read_heterogeneous_job(environment, components);
        if (!step) return whole;
        step->components = std::move(whole.components);
    }
    if (step) return std::move(*step);
    return in_step_of_proxies ? read_slurm_job_by_cpus(variables) : read_slurm_job(variables);
}

std::vector<std::string> parse_slurm_hosts(std::string_view text) {
    // The builder only checks the limits here: its list would merge neighbours, which have a count each.
    HostListBuilder limits("the list");
    std::vector<std::string_view> items;
    for (std::string_view item; !(item = take_list_item(text)).empty();) {
        limits.add({.name = std::string(item)});
        items.push_back(item);
    }
    std::vector<std::string> names;
    for (const std::string_view item : items) {
        for (std::string& name : HostPattern(item).names()) names.push_back(std::move(name));
    }
    if (names.empty()) fail("no host is named");
    return names;
}

std::vector<std::uint32_t> parse_slurm_counts(std::string_view text) {
    std::vector<std::uint32_t> counts;
    for (std::string_view item; !(item = take_list_item(text)).empty();) {
        const std::size_t open = item.find("(x");
        const auto count = parse_number<std::uint32_t>(item.substr(0, open));
        std::optional<std::uint32_t> repeats = 1;
        if (open != item.npos) {
            repeats = item.ends_with(')')
                          ? parse_number<std::uint32_t>(item.substr(open + 2, item.size() - open - 3))
                          : 0;
        }
        if (count.value_or(0) == 0 || repeats.value_or(0) == 0)
            fail("{} is not a count such as 4 or 4(x2)", excerpt(item));
        if (*count > max_host_slots) fail("more than the limit of {} slots", max_host_slots);
        if (counts.size() + *repeats > max_hosts) fail("more than the limit of {} hosts", max_hosts);
        counts.insert(counts.end(), *repeats, *count);
    }
    return counts;
}

}  // namespace iolaus::planning
