#include "proxy/insight/py_spy.hpp"

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

#include "base/affinity.hpp"
#include "base/command_output.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"

namespace iolaus::insight {
namespace {

/// For all the processes of a host together. One usually takes 20 ms.
constexpr std::chrono::seconds py_spy_timeout(4);
constexpr std::size_t most_in_parallel = 16;
constexpr std::size_t most_python_frames = 256;

/// The process's own PATH comes first, since a script may have activated an environment for it.
std::optional<std::string> find_py_spy(pid_t process) {
    constexpr std::string_view assignment = "PATH=";
    std::string path = Environment::of_this_process().get("PATH").value_or("/usr/bin");
    const std::string variables = read_file(fmt::format("/proc/{}/environ", process), 16 << 20).value_or("");
    for (const std::string_view variable : split(variables, '\0')) {
        if (variable.starts_with(assignment))
            path = fmt::format("{}:{}", variable.substr(assignment.size()), path);
    }
    try {
        return find_program("py-spy", path);
    } catch (const Error&) {
        return std::nullopt;
    }
}

PythonStacks py_spy_failure(std::string_view reason) {
    return {.advice = fmt::format("Python's frames are missing, since py-spy {}", reason)};
}

PythonBacktrace parse_python_frames(const nlohmann::json& frames) {
    PythonBacktrace backtrace;
    for (const nlohmann::json& frame : frames) {
        if (backtrace.size() == most_python_frames) break;
        // The short name has the package's directories, which tell one __init__.py from another.
        const auto& file = frame.at(frame.at("short_filename").is_string() ? "short_filename" : "filename");
        backtrace.push_back(
            {.function = frame.at("name"),
             .source = fmt::format("{}:{}", file.get<std::string>(), frame.at("line").get<int>()),
             .is_entry = frame.value("is_entry", true) || frame.value("is_shim_entry", false)});
    }
    return backtrace;
}

PythonStacks run_py_spy(pid_t process, Clock::time_point deadline) {
    const std::optional<std::string> program = find_py_spy(process);
    if (!program)
        return {
            .advice =
                "To see Python's frames, install py-spy, from conda-forge or PyPI, in a directory on PATH."};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    std::optional<std::string> output;
    if (left.count() > 0) {
        // Without --nonblocking it would try to stop the process, which we are tracing.
        output = command_output({*program, "dump", "--nonblocking", "--json", "--pid", std::to_string(process)},
                                left, {.is_reaped_by_loop = true, .includes_stderr = true});
    }
    if (!output) return py_spy_failure(fmt::format("gave no answer within {} s", py_spy_timeout.count()));
    return parse_py_spy_dump(*output, process);
}

}  // namespace

PythonStacks parse_py_spy_dump(std::string_view output, pid_t process) {
    constexpr std::size_t longest_complaint = 200;
    // Warnings may come first, and the list begins on a line of its own.
    const std::size_t warnings_end = output.find("\n[\n");
    PythonStacks stacks;
    try {
        const auto threads =
            nlohmann::json::parse(output.substr(warnings_end == output.npos ? 0 : warnings_end));
        for (const nlohmann::json& thread : threads) {
            // Before Python 3.11 the kernel's ids are unknown here, but the first thread is listed last.
            const nlohmann::json& id = thread.at("os_thread_id");
            if (id.is_number() || &thread == &threads.back())
                stacks.threads[id.is_number() ? id.get<pid_t>() : process] =
                    parse_python_frames(thread.at("frames"));
        }
    } catch (const nlohmann::json::exception&) {
        const std::string_view complaint = trim(output);
        return py_spy_failure(
            fmt::format("failed: {}", complaint.substr(0, std::min(complaint.find('\n'), longest_complaint))));
    }
    return stacks;
}

std::map<pid_t, PythonStacks> read_python_stacks(const std::vector<pid_t>& processes) {
    std::map<pid_t, PythonStacks> stacks;
    for (const pid_t process : processes) stacks[process] = {};
    const Clock::time_point deadline = Clock::now() + py_spy_timeout;
    std::atomic<std::size_t> taken = 0;
    const auto read_some = [&] {
        for (std::size_t index = taken++; index < processes.size(); index = taken++)
            stacks.at(processes[index]) = run_py_spy(processes[index], deadline);
    };
    // The ranks are stopped, so their CPUs are free.
    const std::size_t parallel = std::min({processes.size(), affinity_of(0).size(), most_in_parallel});
    std::vector<std::thread> threads;
    while (threads.size() + 1 < parallel) threads.push_back(start_thread(read_some));
    read_some();
    for (std::thread& thread : threads) {
        if (thread.joinable()) thread.join();
    }
    return stacks;
}

}  // namespace iolaus::insight
