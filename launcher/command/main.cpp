// iolaus: looks into running jobs.

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#if __has_include(<CLI/ExtraValidators.hpp>)  // IsMember, since CLI11 2.6
#include <CLI/ExtraValidators.hpp>
#endif

#include "base/error.hpp"
#include "base/heap.hpp"
#include "base/text.hpp"
#include "launcher/command/control_request.hpp"
#include "launcher/command/remote_command.hpp"
#include "launcher/command/running_jobs.hpp"
#include "launcher/command/top.hpp"
#include "launcher/command/views.hpp"
#include "launcher/insight/json.hpp"
#include "launcher/insight/why.hpp"
#include "launcher/pool/pool_command.hpp"
#include "launcher/tasks/tasks_command.hpp"

namespace iolaus::insight {
namespace {

void print_error(std::string_view text) {
    write_all(STDERR_FILENO, fmt::format("iolaus: {}\n", printable(text)));
}

/// A job that does not answer is named, and hides none of the others.
int list_jobs(const JobChoice& choice, bool as_json) {
    std::vector<std::pair<control::Address, ControlRequest>> requests;
    for (const control::Address& job : find_jobs(choice))
        requests.emplace_back(job, ControlRequest(job, "usage", usage_timeout));
    int status = 0;
    std::vector<JobUsage> jobs;
    std::vector<pool::PoolStatus> pools;
    std::vector<std::string> views;
    for (auto& [address, request] : requests) {
        try {
            if (address.launch.is_pool()) {
                if (auto pool = request.pool_status())
                    views.push_back(pool_view(pools.emplace_back(std::move(*pool))));
            } else if (auto usage = request.usage()) {
                as_json ? jobs.push_back(std::move(*usage)) : views.push_back(ps_view(*usage, address.user));
            }
        } catch (const std::exception& error) {
            print_error(error.what());
            status = exit_status::refused;
        }
    }
    std::string text = as_json ? running_jobs_json(jobs) : join(views, "\n");
    if (as_json && !pools.empty()) text.insert(text.rfind('}'), ",\n\"pools\":" + pools_json(pools));
    print(text);
    return status;
}

int print_answer(const JobChoice& choice, const std::string& request, Duration timeout) {
    const control::Address job = find_one_job(choice);
    const auto text = ControlRequest(job, request, timeout).text();
    if (!text) fail("job {} ended before it answered", job.launch.pid);
    print(printable(*text, "\n"));
    return 0;
}

/// The options, common to all commands, that say which job is meant and where it runs.
struct JobOptions {
    std::optional<int> pid;
    std::optional<std::string> batch_job;
    std::optional<std::string> host;
    bool is_remote_end = false;

    void add_to(CLI::App& command) {
        command.add_option("JOB", pid, "The process id of the job's mpiexec")->type_name("");
        command.add_option("--batch-job", batch_job, "Look inside this Slurm or PBS job")
            ->type_name("ID")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
        command.add_option("--host", host, "Look on this host, through ssh")->type_name("NAME");
        command.add_flag(remote_end_option, is_remote_end)->group("");
    }

    /// Returns only if the job is to be found on this host. Otherwise the command runs on the job's host.
    JobChoice go_to_job(const RemoteCommand& command, bool includes_pools) const {
        JobChoice choice{.pid = pid,
                         .batch_job = control::short_batch_job_id(batch_job.value_or("")),
                         .includes_pools = includes_pools};
        if (batch_job && (choice.batch_job.empty() || batch_job->starts_with('-')))
            fail("--batch-job needs the id that the scheduler gave the job, not '{}'", *batch_job);
        if (is_remote_end) return choice;
        if (host) run_on_host(*host, command);
        // Under salloc, mpiexec may run on the login host itself.
        if (batch_job && match_jobs(choice).empty()) run_in_batch_job(*batch_job, command);
        return choice;
    }
};

int run_command(int argc, char** argv) {
    // Their options are mpiexec's, which CLI11 cannot read.
    if (argc > 1 && argv[1] == std::string_view("pool")) return pool::run_pool_command({argv + 2, argv + argc});
    if (argc > 1 && argv[1] == std::string_view("tasks"))
        return tasks::run_tasks_command({argv + 2, argv + argc});

    CLI::App app("Looks into your running jobs, and runs many jobs in one allocation.", "iolaus");
    app.set_version_flag("-V,--version", "iolaus " IOLAUS_VERSION);
    app.require_subcommand(0, 1);
    app.footer(
        "JOB is the process id of a job's mpiexec. It may be left out inside a job, or when there is only "
        "one.\n"
        "On a login host, add --batch-job ID or --host NAME to the command.\n"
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

    CLI::App* why = app.add_subcommand("why", "Watch a job for a few seconds, and say why it is slow or stuck");
    why->add_flag("--json", as_json, "Print JSON");

    std::string mode;
    CLI::App* wait =
        app.add_subcommand("wait", "Change how ranks wait, in a job with --wait=sleep or --report");
    wait->add_option("MODE", mode, "The new mode")
        ->required()
        ->check(CLI::IsMember({"spin", "yield", "sleep", "auto"}));

    JobOptions job_options;
    for (CLI::App* command : app.get_subcommands(nullptr)) job_options.add_to(*command);
    app.add_subcommand("pool", "Run a command whose mpiexec calls each wait for slots of their own");
    app.add_subcommand("tasks", "Run each line of a file on a slot, with a log to resume from");

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        print(request.get_name() == "CallForVersion" ? std::string(request.what()) + "\n" : app.help());
        return 0;
    } catch (const CLI::ParseError& error) {
        fail("{}; see iolaus --help", error.what());
    }
    if (app.get_subcommands().empty())
        fail("name a command: ps, top, stacks, why, wait, pool or tasks; see iolaus --help");
    if (!(interval >= 0.1 && interval <= 86400)) fail("--interval must be from 0.1 to 86400 seconds");
    if (top_settings.count == 0U) fail("--count must be at least 1");
    top_settings.interval = std::chrono::duration_cast<Duration>(std::chrono::duration<double>(interval));

    const bool is_full_screen =
        *top && !top_settings.count && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
    const JobChoice choice =
        job_options.go_to_job({{argv + 1, argv + argc}, is_full_screen}, /*includes_pools=*/*ps || *top);
    if (*ps) return list_jobs(choice, as_json);
    if (*stacks) return print_answer(choice, "stacks", stacks_timeout);
    if (*why) return print_answer(choice, as_json ? "why json" : "why", profile_timeout + stacks_timeout);
    if (*wait) return print_answer(choice, "wait " + mode, wait_mode_timeout);
    return run_top(find_one_job(choice), top_settings);
}

}  // namespace
}  // namespace iolaus::insight

int main(int argc, char** argv) {
    iolaus::explain_failed_allocations();
    try {
        return iolaus::insight::run_command(argc, argv);
    } catch (const std::exception& error) {
        iolaus::insight::print_error(error.what());
        const auto* ours = dynamic_cast<const iolaus::Error*>(&error);
        return ours != nullptr ? ours->status() : iolaus::exit_status::refused;
    }
}
