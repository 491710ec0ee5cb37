#include "proxy/insight/stack_snapshot.hpp"

#include <algorithm>
#include <array>
#include <future>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/insight/proc_files.hpp"
#include "proxy/insight/py_spy.hpp"
#include "proxy/insight/stopped_threads.hpp"
#include "proxy/insight/unwinder.hpp"

namespace iolaus::insight {
namespace {

struct TracedProcess {
    TracedRank owner;
    pid_t pid = 0;
    std::string program;  ///< its path
    std::vector<pid_t> threads;  ///< after unwinding, those that have a backtrace
    std::vector<Backtrace> backtraces;
    std::string obstacle;  ///< why its first thread has none
    PythonStacks python;
};

std::string program_of(const ProcessReading& process) {
    const std::string path = read_program_path(process.pid);
    return path.empty() ? process.name : path;
}

bool has_mpi_library(const ProcessReading& process) {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", process.pid), 64 << 20).value_or("");
    const auto lines = split(maps, '\n');
    return std::any_of(lines.begin(), lines.end(),
                       [](std::string_view line) { return is_mpi_library(file_name_of(line)); });
}

bool is_waiting_wrapper(const ProcessReading& process, const std::vector<ProcessReading>& family) {
    constexpr std::array wrappers = {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "time", "timeout"};
    const auto is_child = [&](const ProcessReading& other) { return other.parent == process.pid; };
    return std::count(wrappers.begin(), wrappers.end(), file_name_of(program_of(process))) > 0 &&
           std::any_of(family.begin(), family.end(), is_child);
}

/// A rank's MPI processes; failing that, all but the shells that only wait for another.
std::vector<ProcessReading> processes_worth_showing(pid_t rank) {
    constexpr std::size_t most = 16;
    std::vector<ProcessReading> family = read_family(rank);
    std::erase_if(family, [](const ProcessReading& process) {
        return process.rss == 0 && process.threads[0].state == 'Z';
    });
    std::vector<ProcessReading> chosen;
    if (family.size() > 1)
        std::copy_if(family.begin(), family.end(), std::back_inserter(chosen), has_mpi_library);
    if (chosen.empty()) {
        std::copy_if(family.begin(), family.end(), std::back_inserter(chosen),
                     [&](const ProcessReading& process) { return !is_waiting_wrapper(process, family); });
    }
    if (chosen.size() > most) chosen.resize(most);
    return chosen;
}

std::vector<TracedProcess> choose_processes(const std::vector<TracedRank>& ranks) {
    std::vector<TracedProcess> processes;
    for (const TracedRank& rank : ranks) {
        const std::vector<ProcessReading> chosen = processes_worth_showing(rank.pid);
        if (chosen.empty()) processes.push_back({.owner = rank, .obstacle = "is not to be found in /proc"});
        for (const ProcessReading& process : chosen) {
            processes.push_back({.owner = rank, .pid = process.pid, .program = program_of(process)});
            for (const ThreadReading& thread : process.threads) processes.back().threads.push_back(thread.id);
        }
    }
    return processes;
}

bool runs_python(const TracedProcess& process) {
    const auto has_interpreter = [](const Backtrace& backtrace) {
        return std::any_of(backtrace.begin(), backtrace.end(), [](const CodeAddress& code) {
            return is_python_interpreter(file_name_of(code.path));
        });
    };
    return std::any_of(process.backtraces.begin(), process.backtraces.end(), has_interpreter);
}

void add_python_stacks(std::vector<TracedProcess>& processes) {
    std::vector<pid_t> pids;
    for (const TracedProcess& process : processes) {
        if (runs_python(process)) pids.push_back(process.pid);
    }
    std::map<pid_t, PythonStacks> stacks = read_python_stacks(pids);
    for (TracedProcess& process : processes) process.python = std::move(stacks[process.pid]);
}

void stop_and_unwind(std::vector<TracedProcess>& processes, Unwinder& unwinder) {
    std::vector<pid_t> threads;
    for (const TracedProcess& process : processes) {
        threads.insert(threads.end(), process.threads.begin(), process.threads.end());
    }
    const StoppedThreads stopped(threads);
    for (TracedProcess& process : processes) {
        if (process.threads.empty()) continue;
        process.obstacle = stopped.obstacle(process.pid);
        std::erase_if(process.threads, [&](pid_t thread) { return !stopped.obstacle(thread).empty(); });
        try {
            if (!process.threads.empty()) process.backtraces = unwinder.unwind(process.pid, process.threads);
        } catch (const Error& error) {
            process.obstacle = error.what();
        }
    }
    // The threads are still stopped, so both kinds of frames are of the same moment.
    add_python_stacks(processes);
}

void add_stacks(StackGroups& groups, const TracedProcess& process, Unwinder& unwinder) {
    const auto add = [&](bool side_thread, std::vector<std::string> frames, const std::string& advice) {
        if (frames.empty()) frames = {"(cannot be unwound)"};
        const Stack stack{.job = process.owner.job,
                          .side_thread = side_thread,
                          .program = std::string(file_name_of(process.program)),
                          .frames = std::move(frames),
                          .advice = advice};
        groups[stack].add(process.owner.rank);
    };
    if (!process.obstacle.empty()) add(false, {"(" + process.obstacle + ")"}, "");
    for (std::size_t index = 0; index < process.backtraces.size(); ++index) {
        const pid_t thread = process.threads[index];
        bool is_users = thread == process.pid;  // the idle threads that libraries keep are of no interest
        std::vector<Frame> frames;
        for (const CodeAddress& address : process.backtraces[index]) {
            frames.push_back(unwinder.name(address));
            is_users |= address.path == process.program || has_mpi_name(frames.back());
        }
        const std::string advice = is_in_python_code(frames) ? process.python.advice : "";
        if (const auto python = process.python.threads.find(thread); python != process.python.threads.end()) {
            frames = with_python_frames(frames, python->second);
            is_users = true;
        }
        if (is_users) add(thread != process.pid, describe_frames(frames), advice);
    }
}

}  // namespace

StackGroups snapshot_stacks(const std::vector<TracedRank>& ranks) {
    StackGroups groups;
    try {
        Unwinder unwinder;
        std::vector<TracedProcess> processes = choose_processes(ranks);
        // On a thread that then ends, as StoppedThreads asks.
        std::async(std::launch::async, [&] { stop_and_unwind(processes, unwinder); }).get();
        for (const TracedProcess& process : processes) add_stacks(groups, process, unwinder);
    } catch (const std::exception& error) {
        add_failure(groups, ranks, error.what());
    }
    return groups;
}

void add_failure(StackGroups& groups, const std::vector<TracedRank>& ranks, std::string_view reason) {
    for (const TracedRank& rank : ranks) {
        groups[{.job = rank.job, .frames = {fmt::format("({})", reason)}}].add(rank.rank);
    }
}

}  // namespace iolaus::insight
