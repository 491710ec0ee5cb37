// iolaus: looks into running jobs.

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "launcher/command/running_jobs.hpp"
#include "launcher/command/top.hpp"
#include "launcher/command/views.hpp"
#include "launcher/insight/json.hpp"

namespace iolaus::insight {
namespace {

void complain(std::string_view text) {
    write_all(STDERR_FILENO, fmt::format("iolaus: {}\n", text));
}

/// A job that does not answer is named, and hides none of the others.
int list_jobs(std::optional<int> pid, bool as_json) {
    std::vector<ControlRequest> questions;
    for (const ControlAddress& job : find_jobs(pid)) questions.emplace_back(job, "usage", usage_timeout);
    int status = 0;
    std::vector<JobUsage> jobs;
    for (ControlRequest& question : questions) {
        try {
            if (auto usage = question.usage()) jobs.push_back(std::move(*usage));
        } catch (const Error& error) {
            complain(error.what());
            status = error.status();
        }
    }
    if (as_json) {
        print(running_jobs_json(jobs));
    } else {
        for (const JobUsage& job : jobs) print((&job == jobs.data() ? "" : "\n") + ps_view(job));
    }
    return status;
}

int print_answer(std::optional<int> pid, const std::string& request, Duration timeout) {
    const ControlAddress job = find_one_job(pid);
    const auto text = ControlRequest(job, request, timeout).text();
    if (!text) fail("job {} ended before it answered", job.pid);
    print(*text);
    return 0;
}

int run_command(int argc, char** argv) {
    CLI::App app("Looks into your jobs whose mpiexec runs on this host.", "iolaus");
    app.set_version_flag("-V,--version", "iolaus " IOLAUS_VERSION);
    app.require_subcommand(0, 1);
    app.footer(
        "JOB is the process id of a job's mpiexec, and may be left out when there is only one.\n"
        "See 'iolaus COMMAND --help', and iolaus(1).");

    bool as_json = false;
    CLI::App* ps = app.add_subcommand("ps", "List jobs and the state of their ranks; --json for programs");
    ps->add_flag("--json", as_json, "Print JSON");

    double interval = 1;
    TopSettings top_settings;
    CLI::App* top = app.add_subcommand("top", "Watch what each rank uses");
    top->add_option("-d,--interval", interval, "Seconds between views (1)")->type_name("S");
    top->add_option("-n,--count", top_settings.count, "Print this many views as plain text, and stop")
        ->type_name("N");

    CLI::App* stacks = app.add_subcommand("stacks", "Print each distinct stack once; the job goes on");

    std::string mode;
    CLI::App* wait = app.add_subcommand("wait", "Change how ranks wait, if started with --wait=yield or sleep");
    wait->add_option("MODE", mode, "The new mode")
        ->required()
        ->check(CLI::IsMember({"spin", "yield", "sleep", "auto"}));

    std::optional<int> pid;
    for (CLI::App* command : {ps, top, stacks, wait}) {
        command->add_option("JOB", pid, "The process id of the job's mpiexec")->type_name("");
    }

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        print(request.get_name() == "CallForVersion" ? std::string(request.what()) + "\n" : app.help());
        return 0;
    } catch (const CLI::ParseError& error) {
        fail("{}; see iolaus --help", error.what());
    }
    if (*ps) return list_jobs(pid, as_json);
    if (*stacks) return print_answer(pid, "stacks", stacks_timeout);
    if (*wait) return print_answer(pid, "wait " + mode, wait_mode_timeout);
    if (!*top) fail("name a command: ps, top, stacks or wait; see iolaus --help");
    if (!(interval >= 0.1 && interval <= 86400)) fail("--interval must be from 0.1 to 86400 seconds");
    if (top_settings.count == 0U) fail("--count must be at least 1");
    top_settings.interval = std::chrono::duration_cast<Duration>(std::chrono::duration<double>(interval));
    return run_top(find_one_job(pid), top_settings);
}

}  // namespace
}  // namespace iolaus::insight

int main(int argc, char** argv) {
    try {
        return iolaus::insight::run_command(argc, argv);
    } catch (const std::exception& error) {
        iolaus::insight::complain(error.what());
        return iolaus::exit_status::refused;
    }
}
