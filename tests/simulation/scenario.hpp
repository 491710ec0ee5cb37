// What to simulate, and what came of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/programs/rank.hpp"

namespace iolaus::simulation {

struct Fault {
    enum class Kind {
        kill_mpiexec,
        kill_host,
        stop_host,
        cut_off_host,
        lack_descriptors,
        lack_processes,
        stall_sink,
        close_sink,
        fill_sink,
        crash_rank,
        abort_rank,
        exit_rank,
        kill_guardian,
        hang_check,
        hang_exec,
        terminate_mpiexec,
    };

    Kind kind = Kind::kill_host;
    std::uint32_t victim = 0;  ///< a host or a rank
    int code = 0;  ///< of the signal, the abort or the exit; the status that a broken sink gives
    Duration length{};  ///< of a stop or a stall
    /// It strikes after this many events; with none, a second after the ranks' fence.
    std::optional<std::uint64_t> after_events;
};

struct Scenario {
    std::string options;  ///< mpiexec's
    RankProgram program;
    Costs costs;
    unsigned cores = 64;  ///< of each machine
    bool one_machine = false;  ///< all hosts share it
    bool starts_pmix_servers = false;
    std::optional<Fault> fault;
};

struct Result {
    std::uint32_t hosts = 0;  ///< with the launch host
    std::uint32_t ranks = 0;
    std::uint64_t events = 0;

    std::optional<int> status;  ///< none: mpiexec did not exit by itself
    bool died_of_sigterm = false;
    std::vector<std::string> messages;  ///< without those that only say what mpiexec is still waiting for
    std::uint64_t lines_delivered = 0;  ///< whole, and in their rank's order
    std::uint64_t damaged_lines = 0;
    std::size_t processes_left = 0;
    std::vector<std::string> defects;

    std::optional<Duration> all_running;
    std::optional<Duration> all_past_barrier;  ///< of an AddressExchange
    std::optional<Duration> all_past_fence;  ///< with the keys that they wanted
    std::optional<Duration> fault_struck;  ///< none where its victim was not there
    Duration last_rank_ended{};
    Duration mpiexec_ended{};
    Duration last_proxy_ended{};
    Duration cpu_time{};  ///< of all processes

    std::size_t root_connections = 0;  ///< to other hosts, at most
    std::size_t mpiexec_memory = 0;
    std::size_t proxy_memory = 0;  ///< of the largest
    std::size_t setup_bytes = 0;  ///< of the largest, which lists the hosts below it
    std::size_t plan_bytes = 0;
    std::size_t fence_bytes = 0;  ///< of the largest
    std::size_t pmix_bytes = 0;  ///< all that mpiexec has sent to PMIx servers
};

Result simulate(const Scenario& scenario);

}  // namespace iolaus::simulation
