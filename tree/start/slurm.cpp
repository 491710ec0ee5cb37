// Starting all proxies as one step of a Slurm job.
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "tree/start/batch_starters.hpp"
#include "tree/start/srun_command.hpp"

namespace iolaus::start {
namespace {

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
        server.fail_host(*host, srun.stderr_tail_so_far());
    }
}

Words proxy_command_in_step(const Environment& environment, const ConnectBackServer& server) {
    Words proxy = server.proxy_command();
    // A step numbers its nodes from 0. A launch host that is outside the step keeps the number that it has.
    const bool has_launch_host = server.find(environment.get("SLURMD_NODENAME").value_or("")).has_value();
    if (const auto taken = environment.get("SLURM_NODEID"); taken && !has_launch_host) {
        append(proxy, {"--skip-node-id", *taken});
    }
    return proxy;
}

void run_srun(StarterState& state, ConnectBackServer& server, bool assumes_gpus);

void srun_exited(StarterState& state, ConnectBackServer& server, Helper& srun, bool assumed_gpus) {
    // The launch host's GPUs do not prove that every node has one, as in an exclusive job on mixed nodes.
    if (assumed_gpus && server.awaits_all() &&
        srun.stderr_tail().find("Unable to create step") != std::string::npos) {
        trace("trying the step again without asking for GPUs");
        try {
            return run_srun(state, server, false);
        } catch (const Error& error) {
            return server.fail_all(error.what());
        }
    }
    server.fail_all(describe_failed_step(server.host_names(), srun));
}

void run_srun(StarterState& state, ConnectBackServer& server, bool assumes_gpus) {
    const Words proxy = proxy_command_in_step(state.environment, server);
    Helper& srun =
        state.helpers.start({.process = {.arguments = srun_command(state.settings, server.host_names(), proxy,
                                                                   state.environment, assumes_gpus),
                                         .environment = srun_environment(server.environment())},
                             .grace = scheduler_grace,
                             .spares_group = true});
    srun.on_line = [&server, &srun](std::string_view line) { notice_failed_task(server, srun, line); };
    srun.on_exit = [&state, &server, &srun, assumes_gpus] { srun_exited(state, server, srun, assumes_gpus); };
    for (const auto& [id, host] : server.hosts()) server.set_helper(id, srun);
}

}  // namespace

void start_by_srun(StarterState& state, ConnectBackServer& server) {
    // `state.environment` is meant for other hosts, and so lacks the variables about GPUs.
    run_srun(state, server, launch_host_has_slurm_gpus(Environment::of_this_process()));
}

}  // namespace iolaus::start
