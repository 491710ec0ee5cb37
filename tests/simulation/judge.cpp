// The contract, as it applies to a job with at most one fault.
#include <fmt/core.h>

#include <csignal>

#include "base/error.hpp"
#include "base/job_processes.hpp"
#include "base/text.hpp"
#include "tests/simulation/checks.hpp"
#include "tests/simulation/os/kernel.hpp"
#include "tree/plan.hpp"

namespace iolaus::simulation {
namespace {

struct Expectation {
    bool may_succeed = true;  ///< the fault of a host or a sink can come too late to matter
    int status = 0;  ///< otherwise
    std::string subject;  ///< what the one message must name
    Duration noticed_in{};
};

Expectation expect(const Scenario& scenario) {
    const Fault& fault = *scenario.fault;
    const RankProgram& program = scenario.program;
    const Duration timeout = TreeSettings().host_timeout;
    const auto host_is_named = [&](Duration noticed_in) {
        return Expectation{true, exit_status::refused, Node::name_of(fault.victim) + ": ", noticed_in};
    };
    const std::string rank = fmt::format("rank {} on ", fault.victim);
    switch (fault.kind) {
    case Fault::Kind::kill_mpiexec: return {};
    case Fault::Kind::terminate_mpiexec:
        return {.status = exit_status::of_signal(SIGTERM),
                .subject = "SIGTERM",
                .noticed_in = program.ignores_sigterm ? program.computes : Duration()};
    case Fault::Kind::kill_guardian: return host_is_named({});
    case Fault::Kind::hang_check:
    case Fault::Kind::hang_exec: return host_is_named(timeout * 7 / 6);
    case Fault::Kind::kill_host:
    case Fault::Kind::cut_off_host: return host_is_named(timeout);
    case Fault::Kind::stop_host:
        // A proxy that a scheduler started waits for its parent for only half the timeout.
        if (fault.length <
            (scenario.options.find("-launcher") != std::string::npos ? timeout / 2 : timeout * 2 / 3))
            return {.noticed_in = fault.length};
        // Nobody above the launch host watches it, so the job cannot end before it wakes.
        return host_is_named(fault.victim == 0 ? std::max(timeout, fault.length) : timeout);
    case Fault::Kind::lack_descriptors:
    case Fault::Kind::lack_processes: return host_is_named({});
    case Fault::Kind::close_sink:
    case Fault::Kind::fill_sink: return {.status = fault.code, .subject = "stdout"};
    case Fault::Kind::stall_sink: return {.noticed_in = fault.length};
    case Fault::Kind::crash_rank: return {false, exit_status::of_signal(fault.code), rank};
    case Fault::Kind::abort_rank:
    case Fault::Kind::exit_rank: return {false, fault.code != 0 ? fault.code : exit_status::unfinished, rank};
    }
    return {};
}

std::string judge_time(const Scenario& scenario, const Result& result, const Expectation& expected) {
    if (!result.fault_struck) return "";
    // Enough for the logins of the deepest tree, and for further reports after a rank's death.
    constexpr Duration leeway = 4s;
    const Duration bound =
        *result.fault_struck + expected.noticed_in + default_kill_after + leeway +
        (expected.status == 0 || result.status == 0 ? scenario.program.computes : Duration());
    if (result.mpiexec_ended > bound)
        return fmt::format("mpiexec ended at {:.1f} s", seconds(result.mpiexec_ended));
    // A host that was stopped may have to wake, and then to give up on its own children.
    if (result.last_proxy_ended > bound + scenario.fault->length + expected.noticed_in)
        return fmt::format("a proxy stayed until {:.1f} s", seconds(result.last_proxy_ended));
    return "";
}

std::string judge_verdict(const Scenario& scenario, const Result& result, const Expectation& expected) {
    const std::string verdict =
        fmt::format("status {}, '{}'", *result.status, join(result.messages, "' and '"));
    if (result.status == 0 && expected.may_succeed) {
        const std::uint64_t lines = std::uint64_t{result.ranks} * scenario.program.lines;
        if (result.lines_delivered != lines)
            return fmt::format("status 0 with {} of {} lines", result.lines_delivered, lines);
        if (result.damaged_lines > 0) return "status 0 with damaged lines";
        return result.messages.empty() ? "" : verdict;
    }
    const bool names_the_cause =
        result.messages.size() == 1 && result.messages.front().find(expected.subject) != std::string::npos;
    return result.status == expected.status && names_the_cause ? "" : verdict;
}

}  // namespace

std::string judge(const Scenario& scenario, const Result& result) {
    if (!result.defects.empty()) return result.defects.front();
    if (result.processes_left > 0) return fmt::format("processes that never ended: {}", result.processes_left);
    const Expectation expected = result.fault_struck ? expect(scenario) : Expectation{};
    if (std::string late = judge_time(scenario, result, expected); !late.empty()) return late;
    if (result.status) return judge_verdict(scenario, result, expected);
    const bool was_killed = result.fault_struck && scenario.fault->kind == Fault::Kind::kill_mpiexec;
    // Before it has planned the job, and after its proxies have ended, signals have their default actions.
    const bool was_idle = result.ranks == 0 || result.last_proxy_ended <= result.fault_struck;
    return was_killed || (result.died_of_sigterm && was_idle) ? "" : "mpiexec never ended";
}

}  // namespace iolaus::simulation
