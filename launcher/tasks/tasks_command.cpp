#include "launcher/tasks/tasks_command.hpp"

#include <unistd.h>

#include <csignal>

#include "base/text.hpp"
#include "launcher/stdio_config.hpp"
#include "launcher/tasks/task_runner.hpp"

namespace iolaus::tasks {
namespace {

/// Reads and checks all the input, so that an error comes before any host is asked for anything.
TaskInputs read_inputs(TaskOptions options, const Environment& environment) {
    Options host_options = pool::parse_host_options(options.host_words, environment);
    if (options.kill_after) host_options.settings.kill_after = options.kill_after;
    options.kill_after = host_options.settings.kill_after;
    TaskFile file(options.file);
    const auto log = std::make_shared<const LogFile>(options.log);
    LogHistory history = log->read_history();

    std::vector<std::string>& warnings = host_options.warnings;
    warnings.insert(warnings.end(), file.warnings().begin(), file.warnings().end());
    warnings.insert(warnings.end(), log->warnings().begin(), log->warnings().end());
    if (options.resumes && history.damaged_lines > 0)
        warnings.push_back(
            fmt::format("skipping {} of {}", counted(history.damaged_lines, "damaged line"), options.log));
    if (!options.resumes && !history.successes.empty()) {
        warnings.push_back(fmt::format("{} shows {} as done; without --resume, every task runs again",
                                       options.log, counted(history.successes.size(), "task")));
        history.successes.clear();
    }
    TaskSetup setup = set_up_tasks(options, environment, history);
    LineSet finished = find_finished_lines(file, std::move(history.successes));
    return {std::move(options),  std::move(host_options), std::move(file), log,
            std::move(finished), std::move(setup)};
}

}  // namespace

int run_tasks_command(const std::vector<std::string>& arguments) {
    occupy_closed_streams();
    const SignalSet ignored_signals = reset_signals();
    TaskOptions options = parse_task_options(arguments);
    if (options.help) return write_all(STDOUT_FILENO, *options.help) == 0 ? 0 : exit_status::refused;
    const Environment environment = Environment::of_this_process();
    TaskInputs inputs = read_inputs(std::move(options), environment);

    if (const std::uint32_t count = inputs.file.task_count(); count == inputs.finished.size()) {
        const std::string text = count == 0 ? inputs.options.file + " has no tasks"
                                            : fmt::format("{}: all were done earlier", counted(count, "task"));
        if (!inputs.host_options.quiet) write_all(STDERR_FILENO, as_message(printable(text), "iolaus"));
        return 0;
    }
    auto runner = std::make_unique<TaskRunner>(std::move(inputs), environment, ignored_signals);
    const int status = runner->run();
    const bool had_ctrl_c = runner->had_ctrl_c();
    runner.reset();
    // A shell ends its script at Ctrl-C only if the command died of the signal.
    if (had_ctrl_c && status == exit_status::of_signal(SIGINT)) take_default_action(SIGINT);
    return status;
}

}  // namespace iolaus::tasks
