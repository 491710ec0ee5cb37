// What a job does as each of its ranks starts, enters and leaves MPI, and exits.
#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "base/process_stat.hpp"
#include "proxy/host_job.hpp"
#include "proxy/rank_environment.hpp"

namespace iolaus {
namespace {

/// A rank's connection closes just before it can be reaped. Wait for its exit status, which explains more.
constexpr Duration wait_for_exit = std::chrono::milliseconds(500);
/// PMIx_Finalize gives up waiting for our answer after 2 s. If we were stalled for that long, the rank has
/// exited while its request is still on its way through libpmix.
constexpr Duration wait_for_finalize = std::chrono::milliseconds(250);

}  // namespace

void HostJob::setup_rank(LocalRank& rank, RankLaunch& launch, RankStdio& stdio) {
    const AppPlan& app = plan.apps[rank.app];
    launch.spec = {.role = ChildRole::rank,
                   .program = apps[rank.app].program,
                   .arguments = app.arguments,
                   .environment = apps[rank.app].environment,
                   .directory = app.directory,
                   .leads_session = host_.sentinel.ranks_lead_sessions(),
                   .nice = plan.settings.nice,
                   .job_mark = mark_};
    if (plan.settings.is_plain_command) {
        launch.spec.cpus = plan.placement.granted_cpus;
    } else {
        add_rank_variables(launch.spec.environment, rank, host_.core.host(), host_.core.settings());
        add_pals_variables(launch.spec.environment, rank, host_.core.host_id());
    }
    if (plan.settings.restarts)
        launch.spec.environment.set("IOLAUS_ATTEMPT", std::to_string(attempt_of(plan.id)));
    for (const auto& part : parts_) part->setup_rank(rank, launch);
    if (launch.channel) launch.spec.channel = launch.channel.get();

    output_.connect(rank, stdio);
    launch.spec.takes_terminal = static_cast<bool>(stdio.keyboard);
    input_.connect(rank, stdio);
    launch.spec.stdio = stdio.numbers;
}

void HostJob::send_rank_report(JobReport report) {
    if (auto* end = std::get_if<report::RankEnded>(&report))
        end->last_lines = output_.last_lines_of_stderr(*find(end->rank));
    send(report);
}

/// Ranks that never started count as ended by the signal that stopped the job.
void HostJob::abandon_unstarted() {
    starter_.cancel();
    const ChildExit exit{.wait_status = signals_.stop_signal()};
    for (LocalRank& rank : ranks) {
        if (rank.pid == 0 && !rank.exit) rank_exited(rank, exit);  // a singleton too, which we must not kill
    }
}

void HostJob::rank_initialised(LocalRank& rank) {
    note_started_ranks();
    if (rank.phase == MpiPhase::initialised || rank.exit) return;
    reporter_.initialised(rank);
    for (const auto& part : parts_) part->initialised(rank);
}

void HostJob::rank_finalized(LocalRank& rank) {
    reporter_.finalized(rank);
    if (std::erase(unconfirmed_, &rank) == 0) return;
    reporter_.exited(rank);
    host_.on_change();
}

void HostJob::rank_aborted(LocalRank& rank, int code) {
    output_.read_now(rank);
    reporter_.aborted(rank, code);
    kill_aborting_ranks();
    host_.on_change();
}

/// After a request to stop, an abort does not stop the others. The aborting rank waits to be ended, though.
void HostJob::kill_aborting_ranks() {
    if (signals_.ending() != Ending::requested) return;
    for (const LocalRank& rank : ranks) {
        if (rank.has_aborted && rank.running()) kill(-rank.pid, SIGKILL);
    }
}

void HostJob::rank_disconnected(LocalRank& rank) {
    if (rank.exit) return;
    if (plan.singleton_port) return rank_exited(rank, {});
    if (rank.phase != MpiPhase::initialised) return;
    disconnected_.push_back(&rank);
    exit_overdue_.start(wait_for_exit);
}

void HostJob::judge_disconnected() {
    for (LocalRank* rank : std::exchange(disconnected_, {})) {
        if (rank->running() && rank->phase == MpiPhase::initialised) reporter_.disconnected(*rank);
    }
    host_.on_change();
}

void HostJob::judge_unconfirmed() {
    for (LocalRank* rank : std::exchange(unconfirmed_, {})) reporter_.exited(*rank);
    host_.on_change();
}

/// Peers see a rank's sockets close before we can reap it, and long before if it has much memory to free.
bool HostJob::has_dying_ranks() const {
    const auto is_unexplained = [](const LocalRank& rank) {
        return rank.running() && !rank.has_aborted && rank.phase == MpiPhase::initialised;
    };
    const auto is_exiting = [&](const LocalRank& rank) {
        const auto stat = is_unexplained(rank) ? read_process_stat(rank.pid) : std::nullopt;
        return stat && stat->is_exiting();
    };
    return !unconfirmed_.empty() ||
           std::any_of(disconnected_.begin(), disconnected_.end(),
                       [&](const LocalRank* rank) { return is_unexplained(*rank); }) ||
           std::any_of(ranks.begin(), ranks.end(), is_exiting);
}

void HostJob::rank_exited(LocalRank& rank, const ChildExit& exit) {
    if (rank.pid != 0 && tracing()) trace("rank {} {}", rank.id, describe_wait_status(exit.wait_status));
    rank.exit = exit;
    signals_.exited(rank);
    output_.read_now(rank);
    input_.exited(rank);
    for (const auto& part : parts_) part->exited(rank);
    const bool left_quietly = exit.wait_status == 0 && !rank.has_aborted && signals_.ending() == Ending::none;
    if (left_quietly && rank.is_in_pmix_program()) {
        unconfirmed_.push_back(&rank);
        finalize_overdue_.start(wait_for_finalize);
        return;
    }
    reporter_.exited(rank);
    host_.on_change();
}

}  // namespace iolaus
