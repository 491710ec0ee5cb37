// From the first plan to the exit status. Reports are handled in launcher_reports.cpp,
// and signals and the time limit in launcher_signals.cpp.
#include "launcher/launcher.hpp"

#include <csignal>

#include "base/log.hpp"
#include "base/text.hpp"
#include "launcher/services.hpp"
#include "launcher/stdio_config.hpp"
#include "tree/router.hpp"

namespace iolaus {
namespace {

/// How long JobOutcome's second thoughts wait for more news.
constexpr Duration verdict_delay = std::chrono::milliseconds(500);

}  // namespace

Launcher::Launcher(Options options, const Environment& environment, SignalSet ignored_signals)
    : options_(std::move(options)),
      environment_(environment),
      ignored_signals_(ignored_signals),
      children_(loop_),
      root_(loop_, children_, environment,
            {.receive = [this](const Envelope& envelope) { receive(envelope); },
             .gone =
                 [this](const std::string& problem) {
                     if (!problem.empty())
                         handle(root_host, report::HostLost{root_host, live_hosts(), "its proxy " + problem});
                     loop_.stop();
                 }}),
      planner_(options_, environment),
      printer_(root_),
      tracker_(*this, *this),
      outcome_({options_.settings.auto_cleanup, options_.silent_abort}),
      delays_(*this, tracker_),
      signals_(loop_, (passed_signals | signal_set(SIGTSTP, SIGCONT, SIGWINCH)) & ~ignored_signals,
               [this](int number) { on_signal(number, the_launcher); }),
      time_limit_(loop_, [this] { time_is_up(0); }),
      kill_timer_(loop_, [this] { kill_ranks(exit_status::of_signal(SIGKILL), "--kill-after has passed"); }),
      verdict_timer_(loop_, [this] { reconsider(); }) {}

Launcher::~Launcher() {
    stop_tracing();
}

int Launcher::run() {
    launch();
    // If a part of ours throws, the ranks must still be ended and waited for.
    for (int failures = 0;; ++failures) {
        try {
            loop_.run();
            return conclude();
        } catch (const std::exception& error) {
            if (failures > 2) throw;
            fail(Error(error.what()));
        }
    }
}

void Launcher::launch() {
    JobPlan plan = planner_.plan_first_job();
    for (const auto make : {make_placement_review, make_name_service, make_pmi_call_count, make_pmix_directory,
                            make_wait_notices, make_job_insight, make_debugger_interface, make_rank_listings}) {
        services_.push_back(make(*this));
    }
    const LaunchSettings settings = planner_.settings();
    const StdioConfig stdio_config = inspect_stdio(plan, settings, ignored_signals_);
    if (stdio_config.stdin_route == StdinRoute::relayed) {
        input_.emplace(static_cast<LauncherCore&>(*this), hosts_reading_stdin(plan, settings),
                       stdio_config.interactive());
        printer_.needs_returns = [this] { return input_->terminal_is_raw(); };
    }
    root_.set_up({settings, stdio_config, {root_host, {hosts().front()}}});
    if (settings.verbose)
        start_tracing("mpiexec", [this](std::string_view line) { write_stderr(std::string(line)); });
    if (options_.time_limit) time_limit_.start(*options_.time_limit);
    for (const std::string& warning : options_.warnings) say("warning: " + warning);
    submit(std::move(plan));
}

void Launcher::submit(JobPlan plan) {
    if (tracing()) {
        trace("job {}: {} on {}", plan.id, counted(plan.size(), "rank"),
              name_hosts(plan.layout.hosts(), hosts()));
    }
    for (const std::string& warning : planner_.take_warnings()) say("warning: " + warning);
    if (hosts_started_ < hosts().size()) {
        const Subtree fresh{static_cast<HostId>(hosts_started_),
                            {hosts().begin() + static_cast<std::ptrdiff_t>(hosts_started_), hosts().end()}};
        hosts_started_ = hosts().size();
        tracker_.expect_hosts(fresh.ids());
        delays_.hosts_are_joining();
        root_.send(for_next_hop(LinkMessage(Adopt{fresh})));
    }
    tracker_.submit(std::move(plan));
}

void Launcher::post(Envelope envelope) {
    envelope.from = the_launcher;
    root_.send(std::move(envelope));
}

bool Launcher::approve(const JobPlan& plan) {
    trace("job {}: every host has passed its checks", plan.id);
    for (const auto& service : services_) service->review(plan);
    return !options_.dry_run;
}

void Launcher::all_started(const JobPlan& plan) {
    trace("job {}: all ranks run", plan.id);
    for (const auto& service : services_) service->all_started(plan);
    if (plan.id == 0 && input_) input_->start();
    answer_spawn(plan.id, {.job = plan.id, .job_name = plan.name, .size = plan.size()});
}

void Launcher::not_started(const JobPlan& plan, const Error& why) {
    if (plan.id == 0) return fail(why);
    if (!outcome_.is_stopping()) say(fmt::format("a spawn failed: {}", why.what()));
    answer_spawn(plan.id, {.error = why.what()});
}

void Launcher::over(const JobPlan& plan) {
    trace("job {} is over", plan.id);
    answer_spawn(plan.id, {.error = "the job was stopped"});
    planner_.release(plan);
    finish_if_over();
}

void Launcher::answer_spawn(JobId job, const SpawnResult& result) {
    if (const auto spawner = spawners_.extract(job)) {
        send(spawner.mapped().host, Command(command::AnswerSpawn{spawner.mapped().request, result}));
    }
}

void Launcher::react(const JobOutcome::Reaction& reaction) {
    say(reaction.message);
    if (reaction.reconsider && !verdict_timer_.active()) verdict_timer_.start(verdict_delay);
    if (!reaction.stop) return;
    order(command::Stop{});
    tracker_.close(Error("the job is being stopped"));
    finish();
}

void Launcher::reconsider() {
    react(outcome_.reconsider());
    finish_if_over();
}

/// A suspect death may yet call for the ranks' descendants to be ended.
void Launcher::finish_if_over() {
    if (tracker_.all_over() && !outcome_.has_suspect()) finish();
}

void Launcher::finish() {
    if (!std::exchange(finishing_, true)) send(all_hosts, Command(command::Finish{}));
}

int Launcher::conclude() {
    if (input_) input_->release_terminal();
    // No rank is left, so a signal may now end us as it would any command.
    unblock_signals(stop_requests);
    printer_.print_directly();
    say(outcome_.closing_message());
    int status = outcome_.status();
    for (const auto& service : services_) {
        try {
            service->conclude(status);
        } catch (const Error& error) {
            say(error.what());
            if (status == 0) status = error.status();
        }
    }
    return status;
}

}  // namespace iolaus
