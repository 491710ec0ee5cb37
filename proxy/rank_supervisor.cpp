#include "proxy/rank_supervisor.hpp"

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "proxy/job_checks.hpp"
#include "proxy/rank_environment.hpp"

namespace iolaus {
namespace {

/// Between batches the loop runs, so output, PMI and signals go on while thousands of ranks start.
constexpr std::size_t ranks_per_batch = 16;
/// A connection closes just before its process can be reaped, and the exit status says more.
constexpr Duration wait_for_exit = std::chrono::milliseconds(500);

}  // namespace

RankSupervisor::JobState::JobState(RankSupervisor& supervisor, LocalJob& local)
    : job(local),
      reporter(supervisor.core_, local.plan.id, !supervisor.core_.settings().auto_cleanup),
      next_batch(supervisor.core_.loop(), [this, &supervisor] { supervisor.start_batch(*this); }) {}

RankSupervisor::RankSupervisor(const Parts& parts, Callback advance)
    : parts_(parts),
      core_(parts.core),
      advance_(std::move(advance)),
      descriptor_limit_(core_.children().raise_descriptor_limit()),
      exit_overdue_(core_.loop(), [this] { judge_disconnected(); }) {
    core_.children().before_reaping = [this](pid_t pid) {
        for (const auto& service : parts_.services) service->before_reaping(pid);
    };
}

void RankSupervisor::prepare(JobPlan plan) {
    const JobId id = plan.id;
    if (parts_.signals.stop_signal() != 0 || jobs_.contains(id)) return;
    LocalJob& job = jobs_[id];
    job.plan = std::move(plan);
    states_.try_emplace(id, *this, job);
    ++unended_jobs_;
    report::Checked checked{id};
    try {
        check(job);
    } catch (const Error& error) {
        checked.problem = {error.status(), error.what()};
    }
    core_.send(the_launcher, Report(checked));
}

void RankSupervisor::check(LocalJob& job) {
    const std::size_t count = job.plan.layout.count_on(core_.host_id());
    const std::size_t pmi_descriptors = 1;
    reserve_descriptors(
        count,
        count * (pmi_descriptors + parts_.output.descriptors_per_rank()) + parts_.input.descriptors_for(count),
        descriptor_limit_);
    for (const RankId rank : job.plan.layout.ranks_on(core_.host_id())) {
        job.ranks.push_back({job, rank, static_cast<std::uint32_t>(job.ranks.size()), job.plan.app_of(rank)});
    }
    job.apps.resize(job.plan.apps.size());
    for (const LocalRank& rank : job.ranks) {
        LocalApp& local = job.apps[rank.app];
        if (!local.program.empty()) continue;
        const AppPlan& app = job.plan.apps[rank.app];
        local.environment =
            user_environment(job.plan, app, core_.host(), login_, core_.settings().starter.kind);
        local.program = check_app(app, local.environment, login_);
    }
    parts_.output.prepare(job);
    for (const auto& service : parts_.services) service->prepare(job);
}

void RankSupervisor::start(JobId id) {
    const auto found = states_.find(id);
    if (found != states_.end() && !found->second.ended) start_batch(found->second);
}

void RankSupervisor::start_batch(JobState& state) {
    if (starts_are_held_) return held_.push_back(&state);
    LocalJob& job = state.job;
    report::Started started{job.plan.id};
    try {
        const std::size_t end = std::min(job.ranks.size(), state.next_rank + ranks_per_batch);
        for (; state.next_rank < end; ++state.next_rank) start_rank(job.ranks[state.next_rank]);
        if (end < job.ranks.size()) return state.next_batch.start(Duration::zero());
        for (const auto& service : parts_.services) service->started(job);
        for (const LocalRank& rank : job.ranks) started.pids.push_back(rank.pid);
    } catch (const Error& error) {
        const RankId rank =
            job.ranks.empty() ? 0 : job.ranks[std::min(state.next_rank, job.ranks.size() - 1)].id;
        started.problem = {error.status(),
                           fmt::format("rank {} on {}: {}", rank, core_.host().name, error.what())};
    }
    core_.send(the_launcher, Report(started));
    give_up_rest(state, SIGTERM);
}

void RankSupervisor::start_rank(LocalRank& rank) {
    rank.started_at = Clock::now();
    if (rank.job.plan.singleton_port) return;
    const AppPlan& app = rank.job.plan.apps[rank.app];
    RankLaunch launch{.spec = {.role = ChildRole::rank,
                               .program = rank.job.apps[rank.app].program,
                               .arguments = app.arguments,
                               .environment = rank.job.apps[rank.app].environment,
                               .directory = app.directory,
                               .nice = core_.settings().nice}};
    add_rank_variables(launch.spec.environment, rank, core_.host(), core_.settings());
    for (const auto& service : parts_.services) service->setup_rank(rank, launch);
    if (launch.channel) launch.spec.channel = launch.channel.get();

    RankStdio stdio;
    parts_.output.connect(rank, stdio);
    launch.spec.takes_terminal = static_cast<bool>(stdio.keyboard);
    parts_.input.connect(rank, stdio);
    launch.spec.stdio = stdio.numbers;
    rank.pid =
        core_.children().spawn(launch.spec, [this, &rank](const ChildExit& exit) { exited(rank, exit); });
    trace("rank {} runs {} as pid {}", rank.id, launch.spec.program, rank.pid);
}

/// Ranks that never started count as ended by the signal that stopped the launch.
void RankSupervisor::give_up_rest(JobState& state, int signal) {
    state.next_batch.stop();
    while (state.next_rank < state.job.ranks.size()) {
        LocalRank& rank = state.job.ranks[state.next_rank++];
        rank.exit = ChildExit{.wait_status = signal};
        state.reporter.exited(rank);
    }
    end_if_over(state);
}

void RankSupervisor::cancel(JobId id) {
    const auto found = states_.find(id);
    if (found == states_.end()) return;
    for (const LocalRank& rank : found->second.job.ranks) {
        if (rank.running()) kill(-rank.pid, SIGKILL);
    }
    give_up_rest(found->second, SIGKILL);
}

void RankSupervisor::hold_starts(bool hold) {
    starts_are_held_ = hold;
    if (hold) return;
    for (JobState* state : std::exchange(held_, {})) start(state->job.plan.id);
}

void RankSupervisor::abandon_unstarted() {
    end_aborting_ranks();
    held_.clear();
    for (auto& [id, state] : states_) {
        give_up_rest(state, parts_.signals.stop_signal());
        // A singleton is not ours to end.
        for (LocalRank& rank : state.job.ranks) {
            if (rank.pid == 0 && !rank.exit) exited(rank, {.wait_status = parts_.signals.stop_signal()});
        }
    }
}

void RankSupervisor::initialised(LocalRank& rank) {
    if (rank.phase == MpiPhase::initialised || rank.exit) return;
    state_of(rank).reporter.initialised(rank);
    for (const auto& service : parts_.services) service->initialised(rank);
}

void RankSupervisor::aborted(LocalRank& rank, int code) {
    parts_.output.read_now(rank);
    state_of(rank).reporter.aborted(rank, code);
    aborting_.push_back(&rank);
    end_aborting_ranks();
}

/// After a request to stop, mpiexec lets the others save their work; but these wait to be ended.
void RankSupervisor::end_aborting_ranks() {
    if (parts_.signals.stop_signal() == 0 || parts_.signals.is_ending()) return;
    for (const LocalRank* rank : std::exchange(aborting_, {})) {
        if (rank->running()) kill(-rank->pid, SIGKILL);
    }
}

void RankSupervisor::disconnected(LocalRank& rank) {
    if (rank.exit) return;
    if (rank.job.plan.singleton_port) return exited(rank, {});
    if (rank.phase != MpiPhase::initialised) return;
    disconnected_.push_back(&rank);
    exit_overdue_.start(wait_for_exit);
}

void RankSupervisor::judge_disconnected() {
    for (LocalRank* rank : std::exchange(disconnected_, {})) {
        if (rank->running() && rank->phase == MpiPhase::initialised) {
            state_of(*rank).reporter.disconnected(*rank);
        }
    }
}

void RankSupervisor::exited(LocalRank& rank, const ChildExit& exit) {
    trace("rank {} {}", rank.id, describe_wait_status(exit.wait_status));
    rank.exit = exit;
    parts_.signals.exited(rank);
    parts_.output.read_now(rank);
    parts_.input.exited(rank);
    for (const auto& service : parts_.services) service->exited(rank);
    state_of(rank).reporter.exited(rank);
    end_if_over(state_of(rank));
}

void RankSupervisor::end_if_over(JobState& state) {
    LocalJob& job = state.job;
    if (state.ended || state.reporter.ranks_ended() < job.ranks.size()) return;
    state.ended = true;
    --unended_jobs_;
    for (const auto& service : parts_.services) service->job_ended(job);
    report::Ended ended{job.plan.id};
    for (const LocalRank& rank : job.ranks) ended.wait_statuses.push_back(rank.exit->wait_status);
    if (!job.ranks.empty()) core_.send(the_launcher, Report(ended));
    advance_();
}

}  // namespace iolaus
