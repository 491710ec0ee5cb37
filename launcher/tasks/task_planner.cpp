#include "launcher/tasks/task_planner.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/spawn.hpp"
#include "launcher/hosts/working_directory.hpp"

namespace iolaus::tasks {
namespace {

/// It is looked up once, since a search of PATH for each task would load the file server.
std::vector<std::string> shell_words(const Environment& environment) {
    try {
        // bash reads ~/.bashrc even for -c if it believes that sshd started it.
        return {find_program("bash", environment.get("PATH").value_or("") + ":/usr/bin:/bin"), "--norc", "-c",
                "--"};
    } catch (const Error&) {
        return {"/bin/sh", "-c", "--"};
    }
}

}  // namespace

TaskSetup set_up_tasks(const TaskOptions& options, const Environment& environment, const LogHistory& history) {
    TaskSetup setup{.shell = shell_words(environment), .run = history.runs + 1};
    const std::string& directory = options.output_directory;
    if (directory.empty()) return setup;
    errno = make_directories(directory);
    if (errno != 0 || access((directory + "/.").c_str(), W_OK) != 0)
        fail_errno("cannot write to the directory {}", directory);
    setup.output_directory = directory.starts_with('/')
                                 ? directory
                                 : planning::path_from(planning::current_directory(environment), directory);
    for (const LogHistory::Success& success : history.successes) setup.lines_with_results.add(success.line);
    return setup;
}

TaskPlanner::TaskPlanner(pool::Pool& pool, TaskSetup setup, std::optional<Duration> kill_after)
    : pool_(pool), setup_(std::move(setup)) {
    const JobPlan& of_pool = pool.plan_template();
    common_.inherited = of_pool.inherited;
    common_.apps = {{.arguments = setup_.shell, .ranks = 1, .directory = of_pool.apps.front().directory}};
    common_.settings.output.directory = setup_.output_directory;
    common_.settings.kill_after = kill_after;
    common_.settings.is_plain_command = true;
}

JobPlan TaskPlanner::plan(const QueuedTask& queued, pool::LeaseId lease, const pool::Share& slot) {
    JobPlan plan = common_;
    ++common_.id;
    plan.layout.append(slot.host, 1);
    plan.layout.set_size(1);
    plan.placement.granted_cpus = pool_.leases().cpus_of(slot);

    const std::uint32_t line = queued.task.line;
    AppPlan& app = plan.apps.front();
    app.arguments.push_back(queued.task.command);
    app.variables = pool_.variables(lease);
    app.variables.set("IOLAUS_TASK", std::to_string(line));
    app.variables.set("IOLAUS_ATTEMPT", std::to_string(queued.attempt));
    if (!setup_.output_directory.empty()) {
        plan.settings.output.own_files_name = setup_.lines_with_results.contains(line)
                                                  ? fmt::format("{}-{}", line, setup_.run)
                                                  : std::to_string(line);
    }
    return plan;
}

}  // namespace iolaus::tasks
