// What to simulate, and what came of it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/ranges.hpp"

namespace iolaus::simulation {

using namespace std::chrono_literals;

/// Finer than the product's, so that a byte can have a cost.
using Duration = std::chrono::nanoseconds;

/// The product's code takes no virtual time; these stand for it. docs/simulation.md says where they come from.
struct Costs {
    Duration latency = 100us;
    Duration login_wait = 300ms;
    // CPU time.
    Duration login{};  ///< only where hosts share a machine; elsewhere it is part of the wait
    Duration proxy = 3667us;  ///< to start, check a job and end
    Duration spawn = 238us;  ///< a proxy's share of one child
    Duration rank = 1330us;  ///< half as it starts, and half as it ends
    Duration message = 4010ns;  ///< to receive one and act on it
    Duration byte = 1ns;  ///< at each end of a link
};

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
    };

    Kind kind = Kind::kill_host;
    std::uint32_t victim = 0;  ///< a host or a rank
    int code = 0;  ///< of the signal, the abort or the exit; the status that a broken sink gives
    Duration length{};  ///< of a stop or a stall
    /// It strikes after this many events; with none, a second after all ranks run.
    std::optional<std::uint64_t> after_events;
};

/// Each rank initialises, exchanges keys through a fence, writes its lines, computes, finalizes and exits.
struct Program {
    std::uint32_t one_put_in = 1;  ///< ranks
    std::uint32_t lines = 1;
    std::uint32_t line_bytes = 32;
    Duration computes{};
    bool ignores_sigterm = false;
};

struct Scenario {
    std::string options;  ///< mpiexec's
    Program program;
    Costs costs;
    unsigned cores = 64;  ///< of each machine
    bool one_machine = false;  ///< all hosts share it
    std::optional<Fault> fault;
};

struct Result {
    std::vector<std::string> host_names;
    std::uint32_t ranks = 0;
    std::uint64_t events = 0;

    std::optional<int> status;  ///< none: mpiexec did not exit by itself
    std::vector<std::string> messages;
    std::uint64_t lines_delivered = 0;  ///< whole, and in their rank's order
    std::size_t proxies_left = 0;
    std::vector<std::string> defects;  ///< what no fault excuses, such as a fence that lost data

    std::optional<Duration> all_running;
    std::optional<Duration> fault_struck;  ///< none where its victim was not there
    Duration last_rank_ended{};
    Duration mpiexec_ended{};
    Duration last_proxy_ended{};

    std::size_t root_connections = 0;  ///< to other hosts, at most
    std::size_t mpiexec_memory = 0;
    std::size_t proxy_memory = 0;  ///< of the largest
    std::size_t setup_bytes = 0;  ///< of the largest, which lists the hosts below it
    std::size_t plan_bytes = 0;
};

Result simulate(const Scenario& scenario);

}  // namespace iolaus::simulation
