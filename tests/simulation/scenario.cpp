// One run of mpiexec, with at most one fault.
#include "tests/simulation/scenario.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/simulation/cluster.hpp"
#include "tree/job_messages.hpp"
#include "tree/link_messages.hpp"

namespace iolaus::simulation {
namespace {

/// Returns whether the fault found its victim.
bool inject_rank_fault(const Fault& fault, const RankRecords& records) {
    Rank* rank = fault.victim < records.size ? records.ranks[fault.victim] : nullptr;
    if (rank == nullptr || !rank->process().is_alive()) return false;
    if (fault.kind == Fault::Kind::abort_rank) {
        rank->abort(fault.code);
        return true;
    }
    // A rank that exits with 0 after MPI_Finalize has simply finished.
    if (fault.kind == Fault::Kind::exit_rank && rank->has_begun_to_finalize()) return false;
    rank->process().exit(fault.kind == Fault::Kind::crash_rank ? fault.code : W_EXITCODE(fault.code, 0));
    return true;
}

bool signal_if_there(Process* process, int number) {
    if (process != nullptr) process->signal(number);
    return process != nullptr;
}

void stop_for(Process& process, Duration time) {
    process.signal(SIGSTOP);
    kernel().after(time, [&process] { process.signal(SIGCONT); });
}

/// Returns whether the fault found its victim.
bool inject(const Fault& fault, Cluster& cluster, const RankRecords& records) {
    const auto node = [&]() -> Node& { return kernel().node(fault.victim); };
    switch (fault.kind) {
    case Fault::Kind::kill_mpiexec: return signal_if_there(cluster.find(0, "mpiexec"), SIGKILL);
    case Fault::Kind::terminate_mpiexec: return signal_if_there(cluster.find(0, "mpiexec"), SIGTERM);
    case Fault::Kind::kill_guardian: return signal_if_there(cluster.find(fault.victim, "guardian"), SIGKILL);
    case Fault::Kind::kill_host:
        signal_if_there(cluster.find(fault.victim, "iolaus-proxy"), SIGKILL);
        return node().is_down = true;
    case Fault::Kind::stop_host: {
        Process* proxy = cluster.find(fault.victim, "iolaus-proxy");
        if (proxy != nullptr) stop_for(*proxy, fault.length);
        return proxy != nullptr;
    }
    case Fault::Kind::cut_off_host: return node().is_cut_off = true;
    case Fault::Kind::lack_descriptors: return node().lacks_descriptors = true;
    case Fault::Kind::lack_processes: return node().lacks_processes = true;
    case Fault::Kind::hang_check: return node().worker_hangs = true;
    case Fault::Kind::hang_exec: return node().exec_hangs = true;
    case Fault::Kind::stall_sink: stop_for(cluster.stdout_reader(), fault.length); return true;
    case Fault::Kind::close_sink:
    case Fault::Kind::fill_sink:
        static_cast<Stream*>(cluster.stdout_reader().file(STDIN_FILENO))
            ->refuse_input(fault.kind == Fault::Kind::close_sink ? EPIPE : ENOSPC);
        return true;
    case Fault::Kind::crash_rank:
    case Fault::Kind::abort_rank:
    case Fault::Kind::exit_rank: return inject_rank_fault(fault, records);
    }
    return false;
}

template <typename Messages, typename Alternative>
bool holds(const Envelope& envelope) {
    return envelope.topic == topic_of<Messages> &&
           static_cast<std::size_t>(envelope.body.front()) == Messages(Alternative()).index();
}

void note_launch_message(const Envelope& envelope, Result& result) {
    if (holds<LinkMessage, Setup>(envelope))
        result.setup_bytes = std::max(result.setup_bytes, envelope.body.size());
    if (envelope.from == the_launcher && holds<JobCommand, command::Prepare>(envelope))
        result.plan_bytes = envelope.body.size();
}

void note_processes(const Process& mpiexec, Result& result) {
    if (mpiexec.state == Process::State::reaped && WIFEXITED(mpiexec.wait_status))
        result.status = WEXITSTATUS(mpiexec.wait_status);
    if (mpiexec.wait_status == SIGTERM) result.died_of_sigterm = true;
    result.mpiexec_ended = mpiexec.ended_at;
    result.mpiexec_memory = mpiexec.image->heap.peak();
    for (const Process& process : kernel().processes()) {
        if (process.name != "iolaus-proxy" || !process.image) continue;
        result.proxy_memory = std::max(result.proxy_memory, process.image->heap.peak());
        result.last_proxy_ended = std::max(result.last_proxy_ended, process.ended_at);
    }
}

void note_ranks(const RankRecords& records, Result& result) {
    result.ranks = records.size;
    result.lines_delivered = records.all_lines_delivered();
    if (records.size > 0 && records.started == records.size) result.all_running = records.last_started;
    if (records.size > 0 && records.past_fence == records.size) {
        result.all_past_barrier = records.last_past_barrier;
        result.all_past_fence = records.last_past_fence;
    }
    result.last_rank_ended = records.last_ended;
}

}  // namespace

Result simulate(const Scenario& scenario) {
    Result result;
    Cluster cluster(scenario.costs, scenario.cores, scenario.one_machine);
    kernel().starts_pmix_servers = scenario.starts_pmix_servers;
    if (scenario.program.exchange) kernel().sampled_hosts = scenario.program.exchange->sampled_hosts;
    kernel().on_envelope = [&](const Process& receiver, const Envelope& envelope) {
        note_launch_message(envelope, result);
        if (envelope.topic == Topic::pmix && envelope.from == the_launcher && receiver.node.index == 0)
            result.pmix_bytes += envelope.body.size();
    };
    const RankRecords& records = cluster.install("app", scenario.program);
    const Process& mpiexec = cluster.start_mpiexec(scenario.options + " app");

    if (const auto& fault = scenario.fault) {
        if (fault->after_events) {
            while (result.events < *fault->after_events && cluster.step()) ++result.events;
        } else {
            cluster.run_until([&] { return records.size > 0 && records.past_fence == records.size; });
            cluster.run_for(1s);
        }
        const auto victim_has_started = [&] {
            return fault->victim < records.size && records.ranks[fault->victim] != nullptr;
        };
        if (fault->kind >= Fault::Kind::crash_rank && fault->kind <= Fault::Kind::exit_rank)
            cluster.run_until(victim_has_started);
        if (inject(*fault, cluster, records)) result.fault_struck = kernel().now();
    }
    while (cluster.step()) ++result.events;

    note_processes(mpiexec, result);
    note_ranks(records, result);
    result.hosts = static_cast<std::uint32_t>(kernel().node_count());
    result.root_connections = kernel().node(0).most_connections;
    result.cpu_time = kernel().cpu_time;
    result.fence_bytes = kernel().largest_fence;
    result.messages = cluster.messages();
    std::erase_if(result.messages,
                  [](const std::string& line) { return line.starts_with("mpiexec: still waiting"); });
    result.damaged_lines = cluster.output().damaged_lines;
    result.processes_left = cluster.living_processes();
    result.defects = kernel().defects;
    return result;
}

}  // namespace iolaus::simulation
