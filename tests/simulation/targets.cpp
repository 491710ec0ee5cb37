// The targets for a very large job.
#include <fmt/core.h>

#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "tests/simulation/checks.hpp"
#include "tree/plan.hpp"

namespace iolaus::simulation {
namespace {

constexpr std::uint32_t ranks_per_host = 100;

Result simulate_and_judge(const Scenario& scenario) {
    Result result = simulate(scenario);
    if (const std::string complaint = judge(scenario, result); !complaint.empty())
        fail("{}: {}", scenario.options, complaint);
    return result;
}

double mebibytes(std::size_t bytes) {
    return static_cast<double>(bytes) / (1 << 20);
}

}  // namespace

bool check_targets(std::uint32_t hosts, const Costs& costs) {
    // Every host gets all that is put, and one real process holds all the hosts. So few ranks put.
    const auto job_of = [&](std::uint32_t each) {
        return Scenario{.options = fmt::format("-hosts sim[1-{}] -ppn {}", hosts, each),
                        .program = {.one_put_in = 10'000},
                        .costs = costs};
    };
    const Result sparse = simulate_and_judge(job_of(1));
    const auto started_by = [&](const std::string& launcher) {
        Scenario batch = job_of(1);
        batch.options += " -launcher " + launcher;
        return simulate_and_judge(batch);
    };
    const Result under_srun = started_by("slurm");
    const Result under_tm = started_by("pbs");
    Scenario scenario = job_of(ranks_per_host);
    const Result whole = simulate_and_judge(scenario);
    scenario.program.lines = 0;
    scenario.program.computes = 60s;
    scenario.fault = {.kind = Fault::Kind::crash_rank, .victim = whole.ranks - 1, .code = SIGSEGV};
    const Result crashed = simulate_and_judge(scenario);

    bool all_met = true;
    const auto row = [&](std::string_view what, double value, std::optional<double> most = {}) {
        const bool is_met = value <= most.value_or(value);
        all_met = all_met && is_met;
        std::puts(fmt::format("| {} | {:.5g} | {}{} |", what, value, most ? fmt::format("{:g}", *most) : "",
                              is_met ? "" : " MISSED")
                      .c_str());
    };
    const auto launch_bytes = [](const Result& result) {
        return static_cast<double>(result.setup_bytes + result.plan_bytes);
    };
    const auto since_crash = [&](Duration moment) { return seconds(moment - crashed.fault_struck.value()); };
    constexpr double longer_numbers = 4;  // the counts of ranks take a byte or two more

    std::puts(
        fmt::format("| {} hosts, {} ranks | Simulated | At most |\n|---|--:|--:|", hosts, whole.ranks).c_str());
    row("Connections of the root", static_cast<double>(whole.root_connections), TreeSettings().fanout);
    row("Heap of mpiexec, MiB", mebibytes(std::max(whole.mpiexec_memory, crashed.mpiexec_memory)), 256);
    row("Heap of the largest proxy, MiB", mebibytes(std::max(whole.proxy_memory, crashed.proxy_memory)), 64);
    row("Largest launch message with 1 rank a host, bytes", launch_bytes(sparse));
    row("The same with 100 ranks a host", launch_bytes(whole), launch_bytes(sparse) + longer_numbers);
    row("Until all ranks run, s", seconds(whole.all_running.value()), 5);
    row("Until all are past a fence with almost no data, s", seconds(whole.all_past_fence.value()), 5);
    row("Until mpiexec exits, after a fence and a line from each rank, s", seconds(whole.mpiexec_ended));
    row("From a crash until no rank runs, s", since_crash(crashed.last_rank_ended), 1);
    row("From a crash until mpiexec exits, s", since_crash(crashed.mpiexec_ended), 1);
    row("With 1 rank a host, until all are past the fence: ssh, s", seconds(sparse.all_past_fence.value()), 5);
    row("The same under srun, s", seconds(under_srun.all_past_fence.value()), 5);
    row("The same under TM, s", seconds(under_tm.all_past_fence.value()), 5);
    row("Connections of the root under srun", static_cast<double>(under_srun.root_connections));
    row("Heap of the root proxy under srun, MiB", mebibytes(under_srun.proxy_memory), 64);
    return all_met;
}

void measure_exchange(const Scenario& scenario) {
    const Result result = simulate_and_judge(scenario);
    std::puts(fmt::format("running={:.6f} past_barrier={:.6f} has_keys={:.6f} cpu={:.6f} fence_bytes={} "
                          "proxy_heap={} mpiexec_heap={} root_connections={}",
                          seconds(result.all_running.value()), seconds(result.all_past_barrier.value()),
                          seconds(result.all_past_fence.value()), seconds(result.cpu_time), result.fence_bytes,
                          result.proxy_memory, result.mpiexec_memory, result.root_connections)
                  .c_str());
}

}  // namespace iolaus::simulation
