// The seeded campaign of faults.
#include <fmt/core.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <random>

#include "base/error.hpp"
#include "tests/simulation/checks.hpp"

namespace iolaus::simulation {
namespace {

/// In the order of Fault::Kind.
constexpr std::array fault_names = {
    "kill mpiexec",           "kill a host",          "stop a host",    "cut off a host",
    "run out of descriptors", "run out of processes", "stall the sink", "close the sink",
    "fill the sink",          "crash a rank",         "abort a rank",   "exit from a rank",
    "kill a guardian",        "hang a check",         "hang an exec",   "send mpiexec SIGTERM"};
static_assert(fault_names.size() == static_cast<std::size_t>(Fault::Kind::terminate_mpiexec) + 1);

/// The standard's distributions differ between libraries, and a seed must mean the same everywhere.
class Random {
public:
    explicit Random(std::uint32_t seed) : engine_(seed) {}

    std::uint32_t between(std::uint64_t low, std::uint64_t high) { return low + engine_() % (high - low + 1); }
    bool one_in(std::uint32_t chances) { return between(1, chances) == 1; }

private:
    std::mt19937_64 engine_;
};

Scenario draw_job(Random& random) {
    Scenario scenario{.cores = random.between(1, 4)};
    scenario.options = random.one_in(2) ? "-hosts localhost," : "-hosts ";
    const bool has_longest_lines = random.one_in(16);  // they exceed what credit covers, and need tokens
    scenario.options += fmt::format("sim[1-{}]", random.between(2, has_longest_lines ? 10 : 40));
    scenario.options +=
        fmt::format(" -ppn {}", !has_longest_lines && random.one_in(10) ? 20 : random.between(1, 3));
    scenario.options += fmt::format(" --fanout {}", random.between(2, 8));
    if (random.one_in(3)) scenario.options += random.one_in(2) ? " -launcher slurm" : " -launcher pbs";
    scenario.program.lines = random.between(1, 4);
    if (random.one_in(8))
        scenario.program.line_bytes = 70'000;  // more than a frame, and enough to use up credit
    if (has_longest_lines) scenario.program.line_bytes = 1 << 20;
    if (random.one_in(4)) scenario.program.computes = 30s;  // long enough for heartbeats
    scenario.program.ignores_sigterm = random.one_in(4);
    scenario.costs.latency = 1us * random.between(10, 5000);
    scenario.costs.login_wait = 1ms * random.between(0, 300);
    // These decide whether a rank acts before its proxy knows that it has started, and the like.
    scenario.costs.spawn = 1us * random.between(1, 2000);
    scenario.costs.rank = 1us * random.between(1, 4000);
    return scenario;
}

/// The moment is drawn among the events of a run with no fault, so short phases are hit as often as long ones.
Fault draw_fault(Random& random, const Result& healthy) {
    Fault fault{.kind = static_cast<Fault::Kind>(random.between(0, fault_names.size() - 1)),
                .victim = random.between(0, healthy.ranks - 1),
                .after_events = random.between(0, healthy.events - 1)};
    const std::size_t last_host = healthy.hosts - 1;
    switch (fault.kind) {
    case Fault::Kind::kill_mpiexec:
    case Fault::Kind::terminate_mpiexec: break;
    case Fault::Kind::hang_check:
    case Fault::Kind::hang_exec:
    case Fault::Kind::kill_host:
    case Fault::Kind::lack_descriptors:
    case Fault::Kind::lack_processes: fault.victim = random.between(0, last_host); break;
    case Fault::Kind::kill_guardian:
    case Fault::Kind::cut_off_host: fault.victim = random.between(1, last_host); break;
    case Fault::Kind::stop_host:
        fault.victim = random.between(0, last_host);
        fault.length = random.one_in(4) ? 200s : 1s * random.between(1, 70);
        break;
    case Fault::Kind::stall_sink: fault.length = 1s * random.between(1, 200); break;
    case Fault::Kind::close_sink: fault.code = exit_status::of_signal(SIGPIPE); break;
    case Fault::Kind::fill_sink: fault.code = exit_status::refused; break;
    case Fault::Kind::crash_rank:
        fault.code = std::array{SIGSEGV, SIGKILL, SIGTERM}[random.between(0, 2)];
        break;
    case Fault::Kind::abort_rank: fault.code = static_cast<int>(random.between(1, 100)); break;
    case Fault::Kind::exit_rank: fault.code = static_cast<int>(random.between(0, 2)); break;
    }
    return fault;
}

struct Tally {
    std::uint32_t runs = 0;
    std::uint32_t ended_the_job = 0;
    std::uint32_t wrong = 0;
};

}  // namespace

bool check_faults(std::uint32_t first_seed, std::uint32_t seeds) {
    std::array<Tally, fault_names.size()> tallies;
    for (std::uint32_t seed = first_seed; seed - first_seed < seeds; ++seed) {
        Random random(seed);
        Scenario scenario = draw_job(random);
        const Result healthy = simulate(scenario);
        if (const std::string complaint = judge(scenario, healthy); !complaint.empty())
            fail("seed {}: {}: with no fault: {}", seed, scenario.options, complaint);
        const Fault fault = scenario.fault.emplace(draw_fault(random, healthy));
        const Result result = simulate(scenario);
        const std::string complaint = judge(scenario, result);

        const auto kind = static_cast<std::size_t>(fault.kind);
        ++tallies[kind].runs;
        if (result.status != 0) ++tallies[kind].ended_the_job;
        if (complaint.empty()) continue;
        ++tallies[kind].wrong;
        std::puts(fmt::format("seed {}: {}: {} ({}) at {:.4f} s: {}", seed, scenario.options, fault_names[kind],
                              fault.victim, seconds(result.fault_struck.value_or(0s)), complaint)
                      .c_str());
    }
    std::puts("| Simulated fault | Runs | Ended the job | Wrong |\n|---|--:|--:|--:|");
    bool all_right = true;
    for (std::size_t kind = 0; kind < tallies.size(); ++kind) {
        const Tally& tally = tallies[kind];
        std::puts(fmt::format("| {} | {} | {} | {} |", fault_names[kind], tally.runs, tally.ended_the_job,
                              tally.wrong)
                      .c_str());
        all_right = all_right && tally.wrong == 0;
    }
    return all_right;
}

}  // namespace iolaus::simulation
