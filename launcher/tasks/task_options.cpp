#include "launcher/tasks/task_options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/options/values.hpp"
#include "launcher/pool/host_options.hpp"

namespace iolaus::tasks {
namespace {

namespace takes = options::takes;
using options::Value;

struct TaskOption {
    std::string_view name;
    options::ValueRule value;
    std::string_view help;
    void (*apply)(TaskOptions&, const Value&);
};

constexpr TaskOption task_option_table[] = {
    {"--resume", takes::nothing, "Skip the commands that the log shows to have succeeded",
     [](TaskOptions& given, const Value& /*value*/) { given.resumes = true; }},
    {"--retries", takes::integer(0, INT32_MAX), "Run a failed task again, up to N times (0)",
     [](TaskOptions& given, const Value& value) { given.retries = value.count(); }},
    {"--max-fails", takes::integer(1, INT32_MAX), "Start no more tasks once N have failed for good",
     [](TaskOptions& given, const Value& value) { given.max_fails = value.count(); }},
    {"--timeout", takes::seconds, "End an attempt that has run this long; 0 means no limit",
     [](TaskOptions& given, const Value& value) {
         given.timeout = value.time > Duration::zero() ? std::optional(value.time) : std::nullopt;
     }},
    {"--kill-after", takes::seconds, "Time from SIGTERM to SIGKILL (3; after a signal to us, no limit)",
     [](TaskOptions& given, const Value& value) { given.kill_after = value.time; }},
    {"--log", takes::file, "Where each attempt is recorded (the task file's name and .log)",
     [](TaskOptions& given, const Value& value) { given.log = value.text; }},
    {"--output-dir", takes::directory, "Each task writes LINE.out and LINE.err there",
     [](TaskOptions& given, const Value& value) { given.output_directory = value.text; }},
};

std::string help_for_tasks() {
    std::string text =
        "Usage: iolaus tasks [OPTIONS] FILE\n"
        "Runs each line of FILE with bash, on one slot of the allocation, the listed hosts or this host.\n"
        "A line may call mpiexec, which waits for free slots.\n\n";
    for (const TaskOption& option : task_option_table)
        text += fmt::format("  {:<22}{}\n", fmt::format("{} {}", option.name, option.value.placeholder),
                            option.help);
    return text +
           "\nmpiexec's options for hosts apply too, such as -hosts, -f, -ppn, -launcher and --host-timeout.\n"
           "The status is 123 if a task failed for good. See iolaus(1).\n";
}

/// If `words` begin with one of our own options, applies and removes it, and returns true.
bool take_task_option(std::span<const std::string>& words, TaskOptions& given) {
    const std::string& word = words.front();
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const auto is_named = [&](const TaskOption& row) { return row.name == name || row.name.substr(1) == name; };
    const auto* option = std::find_if(std::begin(task_option_table), std::end(task_option_table), is_named);
    if (option == std::end(task_option_table)) return false;
    words = words.subspan(1);

    std::vector<std::string> values;
    if (equals != word.npos) {
        if (option->value.arity() == 0) fail("{} takes no value", name);
        values.push_back(word.substr(equals + 1));
    } else if (option->value.arity() > 0) {
        if (words.empty()) fail("{} needs {} after it", name, option->value.placeholder);
        values.push_back(words.front());
        words = words.subspan(1);
    }
    try {
        option->apply(given, options::convert_value(option->value, values));
    } catch (const Error& error) {
        fail("{}: {}", name, error.what());
    }
    return true;
}

std::string command_to_resume(const std::vector<std::string>& arguments, bool resumes) {
    std::string command = resumes ? "iolaus tasks" : "iolaus tasks --resume";
    for (const std::string& word : arguments) command += " " + shell_quote(word);
    return command;
}

}  // namespace

TaskOptions parse_task_options(const std::vector<std::string>& arguments) {
    TaskOptions given;
    std::vector<std::string> files;
    for (std::span<const std::string> words = arguments; !words.empty();) {
        const std::string& word = words.front();
        if (word == "--help" || word == "-help" || word == "-h") return {.help = help_for_tasks()};
        if (word == "--") {
            files.insert(files.end(), words.begin() + 1, words.end());
            break;
        }
        if (word == "-" || !word.starts_with('-')) {
            files.push_back(word);
            words = words.subspan(1);
        } else if (!take_task_option(words, given) && !pool::take_host_option(words, given.host_words)) {
            fail("tasks has no option {}; see iolaus tasks --help", word);
        }
    }
    if (files.empty()) fail("name a file that has one command on each line; see iolaus tasks --help");
    if (files.size() > 1) fail("tasks takes one file, but was given {} and {}", files[0], files[1]);
    given.file = files.front();
    const auto is_under = [&](std::string_view directory) { return given.file.starts_with(directory); };
    if (given.log.empty() &&
        (given.file == "-" || given.file == "/dev/stdin" || is_under("/dev/fd/") || is_under("/proc/")))
        fail("the tasks come from a pipe, so name their log with --log");
    if (given.log.empty()) given.log = given.file + ".log";
    given.resume_command = command_to_resume(arguments, given.resumes);
    return given;
}

}  // namespace iolaus::tasks
