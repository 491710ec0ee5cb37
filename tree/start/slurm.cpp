// Starting all proxies as one step of a Slurm job.
#include "base/error.hpp"
#include "base/text.hpp"
#include "tree/start/batch_starters.hpp"

namespace iolaus::start {
namespace {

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
            "--wait=0",
            "--quiet"};
}

/// srun rarely says which host it objects to.
std::string describe_failed_step(const std::vector<std::string>& hosts, Helper& srun) {
    constexpr std::size_t most_spelt_out = 4;
    if (hosts.size() == 1) return srun.explain_end();
    return fmt::format("the step on {} failed: {}",
                       hosts.size() <= most_spelt_out ? join(hosts, ",") : fold_host_names(hosts),
                       srun.explain_end());
}

/// srun goes on when one task fails, but says so: "srun: error: node2: task 1: Exited with exit code 2".
void notice_failed_task(ConnectBackServer& server, Helper& srun, std::string_view line) {
    const auto words = split_words(line);
    if (words.size() < 4 || words[1] != "error:" || !words[2].ends_with(':') || words[3] != "task") return;
    if (const auto host = server.find(words[2].substr(0, words[2].size() - 1))) {
        server.fail_host(*host, srun.words_so_far());
    }
}

}  // namespace

Words srun_command(const StarterSettings& settings, const std::vector<std::string>& hosts, const Words& proxy,
                   const Environment& environment) {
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
        append(words, extra_arguments(settings));
        append(words, proxy);
    }
    return words;
}

Environment srun_environment(const Environment& ours) {
    Environment kept;
    for (const auto& [name, value] : ours) {
        const bool is_slurms = name.starts_with("SLURM_") || name.starts_with("SRUN_");
        const bool finds_the_job =
            name == "SLURM_JOB_ID" || name == "SLURM_HET_SIZE" || name.starts_with("SLURM_CONF");
        if (!is_slurms || finds_the_job) kept.set(name, value);
    }
    if (const auto old_spelling = ours.get("SLURM_JOBID")) kept.set_default("SLURM_JOB_ID", *old_spelling);
    kept.set("SLURM_EXTERNAL_LAUNCHER", "1");  // the option of that name is fatal before 23.11
    return kept;
}

void start_by_srun(StarterState& state, ConnectBackServer& server) {
    std::vector<std::string> names;
    for (const auto& [id, host] : server.hosts()) names.push_back(host.name);
    Words proxy = server.proxy_command();
    // A step numbers its nodes from 0. A launch host that is outside the step keeps the number that it has.
    const bool has_launch_host = server.find(state.environment.get("SLURMD_NODENAME").value_or("")).has_value();
    if (const auto taken = state.environment.get("SLURM_NODEID"); taken && !has_launch_host) {
        append(proxy, {"--skip-node-id", *taken});
    }
    Helper& srun = state.helpers.start(
        {.process = {.arguments = srun_command(state.settings, names, proxy, state.environment),
                     .environment = srun_environment(server.environment())},
         .grace = scheduler_grace,
         .spares_group = true});
    srun.on_line = [&server, &srun](std::string_view line) { notice_failed_task(server, srun, line); };
    srun.on_exit = [&server, &srun, names] { server.fail_all(describe_failed_step(names, srun)); };
    for (const auto& [id, host] : server.hosts()) server.set_helper(id, srun);
}

}  // namespace iolaus::start
