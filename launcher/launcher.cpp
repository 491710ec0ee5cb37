// From the first plan to the exit status. Signals and the time limit are handled in launcher_signals.cpp,
// and further attempts in launcher_restarts.cpp.
#include "launcher/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "launcher/services.hpp"
#include "launcher/stdio_config.hpp"

namespace iolaus {

Launcher::Launcher(LaunchContext& context, Options options, const Environment& environment,
                   SignalSet ignored_signals)
    : options_(std::move(options)),
      loop_(context.loop),
      manager_(context, options_, *this),
      planner_(options_, environment),
      spawns_(manager_, planner_, *this),
      time_limit_(loop_, [this] { time_is_up(0); }) {
    launch(ignored_signals);
}

Launcher::~Launcher() {
    stop_tracing();
}

void Launcher::launch(SignalSet ignored_signals) {
    JobPlan plan = planner_.plan_first_job();
    for (const auto make : {make_stage_launcher, make_placement_review, make_name_service, make_pmi_call_count,
                            make_pmix_directory, make_wait_notices, make_job_insight, make_debugger_interface,
                            make_rank_listings, make_pool_client, make_torch_master}) {
        manager_.add_service(make(manager_));
    }
    plan.settings.stdin_route = route_of_stdin(plan);
    const StdioConfig stdio_config = inspect_stdio(plan, ignored_signals);

    // Until here a file system could block us, so signals had their default actions.
    signals_.emplace(loop_, (passed_signals | signal_set(SIGTSTP, SIGCONT, SIGWINCH)) & ~ignored_signals,
                     [this](int number) { on_signal(number, the_launcher); });
    if (options_.time_limit) {
        const auto spent = std::chrono::duration_cast<Duration>(Clock::now() - began_);
        time_limit_.start(std::max(*options_.time_limit - spent, Duration::zero()));
    }
    manager_.set_up(planner_.settings(), stdio_config, planner_.hosts().front());
    if (options_.settings.verbose)
        start_tracing("mpiexec", [this](std::string_view line) { manager_.write_stderr(std::string(line)); });
    trace_files_read(options_);
    for (const std::string& warning : options_.warnings) manager_.say("warning: " + warning);
    for (const std::string& warning : planner_.take_warnings()) manager_.say("warning: " + warning);

    interactive_ = stdio_config.interactive();
    if (options_.settings.restarts > 0U) {
        stdin_position_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
        restarts_.emplace(manager_, planner_,
                          Restarts::Events{.submit = [this](JobPlan next) { submit_again(std::move(next)); },
                                           .give_up = [this](const Error& error) { tree_failed(error); }});
    }
    submit(std::move(plan));
}

void Launcher::submit(JobPlan plan) {
    if (restarts_) restarts_->submitted(plan);
    Job& job = manager_.submit(std::move(plan), planner_.hosts(), *this);
    if (job.plan().settings.stdin_route == StdinRoute::relayed) {
        job.attach(input_.emplace(manager_, job.plan(), interactive_).make_part());
        manager_.printer().needs_returns = [this] { return input_->terminal_is_raw(); };
    }
}

int Launcher::run() {
    // If a part of ours throws, the ranks must still be ended and waited for.
    for (int failures = 0;; ++failures) {
        try {
            loop_.run();
            return conclude();
        } catch (const std::exception& error) {
            if (failures > 2) throw;
            tree_failed(Error(error.what()));
        }
    }
}

void Launcher::job_failed(Job& job, const Failure& failure) {
    if (failure.kind == Failure::Kind::refusal && job.plan().parent) return spawns_.refused(job, failure.cause);
    if (restart_is_scheduled()) return;  // this failure follows from the one that caused the restart
    if (restarts_) restarts_->note_failure(failure);
    if (failure.ends_job() && restart_after(failure)) return;
    std::size_t ranks_of_other_jobs = 0;
    for (const auto& [id, other] : manager_.jobs())
        ranks_of_other_jobs += other.get() == &job ? 0 : other->ranks_left();
    record(failure, ranks_of_other_jobs);
    // The terminal was raw, so the script that runs us did not get this Ctrl-C.
    if (failure.signal == SIGINT && input_ && input_->passed_ctrl_c()) kill(0, SIGINT);
}

void Launcher::spawn_wanted(Job& job, HostId host, const report::SpawnWanted& wanted) {
    spawns_.request(job, host, wanted);
}

void Launcher::job_reaped(Job& job) {
    spawns_.reaped(job);
    if (job.plan().parent || !restart_is_scheduled()) planner_.release(job.plan());
    if (has_unreaped_jobs() || restart_is_scheduled() || restart_after(std::nullopt)) return;
    shut_down(/*ends_leftovers=*/verdict_.ending() != Ending::none);
}

void Launcher::shut_down(bool ends_leftovers) {
    if (restarts_) restarts_->cancel();
    manager_.shut_down(ends_leftovers);
}

bool Launcher::has_unreaped_jobs() const {
    const auto is_unreaped = [](const auto& job) { return job.second->stage() < Job::Stage::reaped; };
    return std::any_of(manager_.jobs().begin(), manager_.jobs().end(), is_unreaped);
}

void Launcher::output_lost(const Error& error) {
    if (verdict_.ending() == Ending::none) return tree_failed(error);
    // This must not stop ranks that are saving their work, and is stated even after another cause.
    const bool reader_left = error.status() == exit_status::of_signal(SIGPIPE);
    verdict_.record_output_loss(error.status(), reader_left ? "" : error.what());
}

void Launcher::record(const Failure& failure, std::size_t ranks_of_other_jobs) {
    manager_.printer().say_verdict(verdict_.add(failure, ranks_of_other_jobs));
    if (failure.ends_job()) stop_jobs();
}

void Launcher::stop_jobs(bool kill_at_once) {
    for (const auto& [id, job] : manager_.jobs()) job->stop(kill_at_once);
    shut_down(/*ends_leftovers=*/true);
}

int Launcher::conclude() {
    if (input_) input_->release_terminal();
    // No rank is left, so a signal may now end us as it would any command.
    unblock_signals(stop_requests);
    MessagePrinter& printer = manager_.printer();
    printer.print_directly();
    printer.say(verdict_.closing_message());
    int status = verdict_.status();
    for (const auto& service : manager_.services()) {
        try {
            service->conclude(status);
        } catch (const Error& error) {
            printer.say(error.what());
            if (status == 0 || dynamic_cast<const OverridingError*>(&error) != nullptr) status = error.status();
        }
    }
    return status;
}

}  // namespace iolaus
