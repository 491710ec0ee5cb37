// What mpiexec decides and proxies carry out: the settings of a launch, its hosts, and a plan for each job.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/mpi_spawn.hpp"
#include "tree/layout.hpp"
#include "tree/placement_request.hpp"
#include "tree/start/settings.hpp"

namespace iolaus {

struct Host {
    std::string name;  ///< as listed
    std::string user;  ///< to log in as; empty: ours
    std::string binding;  ///< replaces -bind-to on this host
    bool is_local = false;  ///< the launch host, or another name for it: its proxy is forked
    IOLAUS_FIELDS(name, user, binding, is_local)
};

/// "node[1-4],login". `hosts` are by HostId.
std::string name_hosts(const RangeSet& ids, const std::vector<Host>& hosts);

/// Patterns take Hydra's codes; see iofwd/pattern.hpp.
struct OutputSettings {
    std::string label;  ///< goes before each line
    std::array<std::string, 2> file_patterns;  ///< files on the launch host, for stdout and stderr
    std::string directory;  ///< --output-dir
    /// For a job of one rank, which then writes NAME.out and NAME.err in `directory` itself.
    std::string own_files_name;
    std::optional<RangeSet> only_from;
    bool merge_stderr = false;  ///< ranks' stderr goes where their stdout does
    bool also_to_streams = false;  ///< output bound for `file_patterns` reaches stdout and stderr too
    bool unbuffered = false;  ///< stdout is a pseudo-terminal wherever it goes
    IOLAUS_FIELDS(label, file_patterns, directory, own_files_name, only_from, merge_stderr, also_to_streams,
                  unbuffered)
};

enum class WaitMode : std::uint8_t { automatic, spin, yield, sleep };

enum class StdinRoute : std::uint8_t {
    none,  ///< every rank sees end of file
    inherited,  ///< by the one rank that reads it, which is on the launch host
    relayed,
};

/// The settings of the tree of proxies, which apply to all its jobs.
struct TreeSettings {
    StarterSettings starter;
    std::uint32_t fanout = 32;
    std::chrono::microseconds host_timeout = std::chrono::seconds(60);
    /// From SIGTERM to SIGKILL, for processes whose job or proxy has gone.
    std::optional<std::chrono::microseconds> guardian_kill_after;
    bool propagate_host_names = true;
    bool sample_usage = false;  ///< --report or --report-json, which cover every job and every proxy
    bool verbose = false;

    IOLAUS_FIELDS(starter, fanout, host_timeout, guardian_kill_after, propagate_host_names, sample_usage,
                  verbose)
};

/// The settings of one job. They are sent in its plan.
struct JobSettings {
    OutputSettings output;
    RangeSet stdin_ranks = {0};  ///< it may reach past the last rank
    bool stdin_rank_is_chosen = false;  ///< by --stdin, which on a terminal makes that rank interactive
    StdinRoute stdin_route = StdinRoute::none;
    std::optional<std::chrono::microseconds> kill_after;
    std::optional<std::chrono::microseconds> hang_timeout;
    WaitMode wait = WaitMode::automatic;
    int nice = 0;
    bool auto_cleanup = true;
    bool survivors_decide = false;  ///< --with-ft: a rank's death does not give the status if others outlive it
    bool kill_on_bad_exit = false;
    bool silent_abort = false;
    std::optional<std::uint32_t> restarts;
    bool torch = false;
    bool pmi_port = false;
    std::string memory_alloc_kinds;
    bool count_pmi_calls = false;  ///< -profile
    /// A plain command is given no PMI, PMIx or variables of a rank, which would mislead the programs it runs.
    bool is_plain_command = false;

    IOLAUS_FIELDS(output, stdin_ranks, stdin_route, kill_after, hang_timeout, wait, nice, auto_cleanup,
                  survivors_decide, kill_on_bad_exit, silent_abort, pmi_port, memory_alloc_kinds,
                  count_pmi_calls, is_plain_command, stdin_rank_is_chosen, restarts, torch)
};

/// A command line sets both.
struct LaunchSettings : TreeSettings, JobSettings {};

/// Which of mpiexec's variables a rank inherits: all but `names`, or only `names`.
struct Inheritance {
    bool only_named = false;
    std::vector<std::string> names;
    /// If not empty, hosts that are reached by a login inherit only the variables that start with one of these.
    std::vector<std::string> login_prefixes;
    IOLAUS_FIELDS(only_named, names, login_prefixes)
};

/// One `:` block.
struct AppPlan {
    std::vector<std::string> arguments;  ///< from the program on
    std::uint32_t ranks = 0;
    std::string directory;  ///< empty: wherever the proxy starts
    std::string search_path;  ///< -path: directories, separated by colons, that come before PATH
    Inheritance inheritance;
    Environment variables;  ///< -genv, then -env
    std::string architecture;  ///< -arch: what `uname -m` must say on its hosts; empty: anything
    bool searches_directory = false;  ///< a program that is not in PATH is looked for in `directory`
    bool gets_pals_variables = false;
    IOLAUS_FIELDS(arguments, ranks, directory, search_path, inheritance, variables, architecture,
                  searches_directory, gets_pals_variables)
};

/// One MPI world. Each of its hosts gets the same plan, and finds its own ranks in the layout.
struct JobPlan {
    JobId id = 0;
    std::string name;  ///< unique among all jobs anywhere; PMI's kvsname
    std::vector<AppPlan> apps;  ///< their ranks are numbered consecutively
    RankLayout layout;
    JobSettings settings;
    Environment inherited;  ///< mpiexec's environment
    PlacementRequest placement;
    std::optional<std::uint32_t> universe_size;  ///< -usize
    std::uint32_t slots = 0;  ///< of the whole launch; without -usize, this is Open MPI's universe size
    std::string fabric_key;  ///< Omni-Path's job key, which all jobs of a launch share so that they can connect
    std::optional<ParentRank> parent;  ///< the rank that spawned it
    bool is_awaited_by_parent = false;  ///< which stays in MPI_Comm_spawn until every rank has called MPI_Init
    KeyValues initial_keys;  ///< readable through PMI with no fence
    /// Set where the only rank is not ours to start: a singleton that listens on this port.
    std::optional<std::uint16_t> singleton_port;

    std::uint32_t size() const { return layout.size(); }
    std::uint32_t open_mpi_universe_size() const { return universe_size.value_or(std::max(slots, size())); }
    std::uint32_t app_of(RankId rank) const;

    IOLAUS_FIELDS(id, name, apps, layout, settings, inherited, placement, universe_size, slots, fabric_key,
                  parent, is_awaited_by_parent, initial_keys, singleton_port)
};

}  // namespace iolaus
