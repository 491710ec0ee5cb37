// iolaus-tm NODES HOST_ID:LINE... -- PROXY ARGUMENTS...
//
// Spawns proxies as tasks of a PBS job, and writes "HOST_ID REASON" to stderr as each ends. It is a process
// of its own since TM's calls block, can hang, and keep global state.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "tree/start/handshake.hpp"
#include "tree/start/pbs_site.hpp"
#include "tree/tm/library.hpp"

namespace iolaus::task_manager {
namespace {

constexpr int status_of_missing_program = 254;
constexpr int status_of_signal_zero = 256;

struct Task {
    std::string host;
    std::size_t line = 0;
    TaskId id = 0;
    int status = 0;
    bool is_spawned = false;
};

struct TaskRequest {
    std::size_t nodes = 0;
    std::deque<Task> tasks;  ///< TM keeps pointers into them
    std::vector<std::string> command;
};

void say(const std::string& line) {
    write_all(STDERR_FILENO, line + '\n');
}

TaskRequest parse_request(const std::vector<std::string>& arguments) {
    const auto separator = std::find(arguments.begin(), arguments.end(), "--");
    if (separator == arguments.begin() || arguments.end() - separator < 2)
        fail("only mpiexec starts this program");
    TaskRequest request{.nodes = parse_number<std::size_t>(arguments.front()).value_or(0),
                        .command = {separator + 1, arguments.end()}};
    for (auto word = arguments.begin() + 1; word != separator; ++word) {
        const auto halves = split(*word, ':');
        const auto line = parse_number<std::size_t>(halves.back());
        if (!line || *line >= request.nodes) fail("'{}' names no line of the node file", *word);
        request.tasks.push_back({.host = std::string(halves.front()), .line = *line});
    }
    return request;
}

/// Only what a proxy needs to start. Large spawns hang, and PBS_ variables would replace the task's own.
std::vector<std::string> task_variables(const Environment& environment) {
    constexpr std::size_t longest_value = 32 << 10;
    std::vector<std::string> variables;
    for (const char* name : {start::secret_variable, "PATH", "LD_LIBRARY_PATH"}) {
        const auto value = environment.get(name);
        if (value && value->size() <= longest_value) variables.push_back(fmt::format("{}={}", name, *value));
    }
    return variables;
}

std::vector<char*> as_c_array(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

class TaskWatch {
public:
    TaskWatch(const Library& library, std::vector<std::string> command, std::vector<std::string> variables)
        : library_(library), command_(std::move(command)), variables_(std::move(variables)) {}

    void spawn(Task& task) {
        std::vector<std::string> words = command_;
        words.insert(words.end(), {"--id", task.host});
        Event event = 0;
        const int error =
            library_.spawn(static_cast<int>(words.size()), as_c_array(words).data(),
                           as_c_array(variables_).data(), library_.nodes[task.line], &task.id, &event);
        expect(task, event, error);
    }

    void await_ends() {
        while (!expected_.empty()) {
            Event event = 0;
            int error = 0;
            if (const int failure = library_.poll(0, &event, 1, &error)) fail("{}", describe_error(failure));
            if (auto entry = expected_.extract(event)) happened(*entry.mapped(), error);
        }
    }

private:
    void expect(Task& task, Event event, int error) {
        if (error != 0) return happened(task, error);
        expected_[event] = &task;
    }

    void happened(Task& task, int error) {
        if (error != 0) {
            const char* what = task.is_spawned ? "lost its proxy" : "cannot start its proxy";
            say(fmt::format("{} PBS {}: {}", task.host, what, describe_error(error)));
        } else if (std::exchange(task.is_spawned, true)) {
            say(fmt::format("{} {}", task.host, describe_end(task.status)));
        } else {
            Event event = 0;
            const int failure = library_.obit(task.id, &task.status, &event);
            expect(task, event, failure);
        }
    }

    std::string describe_end(int status) const {
        if (status == status_of_missing_program) return "PBS cannot run " + command_.front() + " there";
        if (status > status_of_signal_zero)
            return "its proxy was killed by " + signal_name(status - status_of_signal_zero);
        return fmt::format("its proxy exited with status {}; see the job's error file", status);
    }

    const Library& library_;
    std::vector<std::string> command_;
    std::vector<std::string> variables_;
    std::map<Event, Task*> expected_;
};

int run(const std::vector<std::string>& arguments) {
    int status_of_failure = start::tm_unavailable;
    try {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) fail_errno("cannot follow the parent");
        const Environment environment = Environment::of_this_process();
        TaskRequest request = parse_request(arguments);
        const Library library = connect(environment);
        if (library.nodes.size() != request.nodes) fail("the node file is not the one that PBS wrote");
        status_of_failure = exit_status::refused;
        TaskWatch watch(library, request.command, task_variables(environment));
        for (Task& task : request.tasks) watch.spawn(task);
        watch.await_ends();
        library.finalize();
        return 0;
    } catch (const std::exception& error) {
        say(fmt::format("iolaus-tm: {}", error.what()));
        return status_of_failure;
    }
}

}  // namespace
}  // namespace iolaus::task_manager

int main(int argc, char** argv) {
    return iolaus::task_manager::run({argv + 1, argv + argc});
}
