#include "proxy/insight/stack_snapshot.hpp"

#include <algorithm>
#include <future>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "proxy/insight/crash_frames.hpp"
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
    int crash_signal = 0;
};

TracedProcess to_trace(const TracedRank& owner, const ProcessReading& process) {
    TracedProcess traced{.owner = owner, .pid = process.pid, .program = program_of(process)};
    for (const ThreadReading& thread : process.threads) traced.threads.push_back(thread.id);
    return traced;
}

std::vector<TracedProcess> choose_processes(const std::vector<TracedRank>& ranks) {
    std::vector<TracedProcess> processes;
    for (const TracedRank& rank : ranks) {
        const std::vector<ProcessReading> chosen = processes_worth_showing(rank.pid);
        if (chosen.empty()) processes.push_back({.owner = rank, .obstacle = "is not to be found in /proc"});
        for (const ProcessReading& process : chosen) processes.push_back(to_trace(rank, process));
    }
    return processes;
}

bool runs_python(const TracedProcess& process) {
    const auto has_interpreter = [](const Backtrace& backtrace) {
        return std::any_of(backtrace.begin(), backtrace.end(), [](const UnwoundFrame& frame) {
            return is_python_interpreter(file_name_of(frame.code.path));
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

/// Turns the backtrace of the process's thread at `index` into a stack. Returns nothing for a thread that is of
/// no interest, such as the idle ones that libraries keep.
std::optional<Stack> describe_thread(const TracedProcess& process, std::size_t index, Unwinder& unwinder) {
    const pid_t thread = process.threads[index];
    const Backtrace& backtrace = process.backtraces[index];
    if (process.crash_signal != 0 && !is_in_crash_handler(backtrace)) return std::nullopt;
    std::vector<Frame> frames = unwinder.name(backtrace);
    if (process.crash_signal != 0) frames = frames_at_fault(backtrace, frames);

    Stack stack{.side_thread = thread != process.pid,
                .advice = is_in_python_code(frames) ? process.python.advice : ""};
    const auto python = process.python.threads.find(thread);
    const bool runs_python_code = python != process.python.threads.end();
    if (runs_python_code) frames = with_python_frames(frames, python->second);

    const auto is_in_program = [&](const UnwoundFrame& frame) { return frame.code.path == process.program; };
    if (process.crash_signal != 0) {
        stack.frames = describe_crashed_frames(frames);
    } else if (!stack.side_thread || runs_python_code ||
               std::any_of(frames.begin(), frames.end(), has_mpi_name) ||
               std::any_of(backtrace.begin(), backtrace.end(), is_in_program)) {
        stack.frames = describe_frames(frames);
    } else {
        return std::nullopt;
    }
    return stack;
}

void add_stacks(StackGroups& groups, const TracedProcess& process, Unwinder& unwinder) {
    std::vector<Stack> stacks;
    for (std::size_t index = 0; index < process.backtraces.size(); ++index) {
        if (auto stack = describe_thread(process, index, unwinder)) stacks.push_back(std::move(*stack));
    }
    if (!process.obstacle.empty()) stacks.push_back({.frames = {"(" + process.obstacle + ")"}});
    if (stacks.empty()) stacks.emplace_back();
    for (Stack& stack : stacks) {
        stack.job = process.owner.job;
        stack.program = file_name_of(process.program);
        if (stack.frames.empty()) stack.frames = {"(cannot be unwound)"};
        if (process.crash_signal != 0)
            stack.frames.insert(stack.frames.begin(),
                                fmt::format("(crashed with {})", signal_name(process.crash_signal)));
        groups[stack].add(process.owner.rank);
    }
}

StackGroups snapshot_processes(std::vector<TracedProcess> processes) {
    StackGroups groups;
    try {
        Unwinder unwinder;
        // StoppedThreads needs a thread that ends afterwards.
        std::async(std::launch::async, [&] { stop_and_unwind(processes, unwinder); }).get();
        for (const TracedProcess& process : processes) add_stacks(groups, process, unwinder);
    } catch (const std::exception& error) {
        for (const TracedProcess& process : processes) add_failure(groups, {process.owner}, error.what());
    }
    return groups;
}

}  // namespace

StackGroups snapshot_stacks(const std::vector<TracedRank>& ranks) {
    return snapshot_processes(choose_processes(ranks));
}

StackGroups snapshot_crashes(const std::vector<CrashedProcess>& crashes) {
    std::vector<TracedProcess> processes;
    for (const CrashedProcess& crash : crashes) {
        const std::optional<ProcessReading> process = read_process(crash.pid);
        if (!process) continue;
        processes.push_back(to_trace(crash.owner, *process));
        processes.back().crash_signal = crash.signal;
    }
    return snapshot_processes(std::move(processes));
}

void add_failure(StackGroups& groups, const std::vector<TracedRank>& ranks, std::string_view reason) {
    for (const TracedRank& rank : ranks) {
        groups[{.job = rank.job, .frames = {fmt::format("({})", reason)}}].add(rank.rank);
    }
}

}  // namespace iolaus::insight
