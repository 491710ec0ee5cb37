#include "launcher/job_outcome.hpp"

#include <algorithm>
#include <utility>

#include "base/signals.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

using How = report::RankEnded::How;

std::string describe_end(const report::RankEnded& end, const JobPlan& plan, const std::string& host) {
    std::string text = fmt::format("rank {}{} on {} ", end.rank, of_spawned_job(plan.id), host);
    switch (end.how) {
    case How::exited: text += fmt::format("exited with status {}", end.value); break;
    case How::unfinalized:
        text += fmt::format("exited with status {} without calling MPI_Finalize", end.value);
        break;
    case How::disconnected: text += "ran a program that ended without calling MPI_Finalize"; break;
    case How::signalled: text += "was killed by " + signal_name(end.value); break;
    case How::aborted: text += fmt::format("called MPI_Abort with code {}", end.value); break;
    }
    return end.cause.empty() ? text : fmt::format("{} ({})", text, end.cause);
}

std::string excerpt_of(const report::RankEnded& end, const JobPlan& plan) {
    if (trim(end.last_lines).empty()) return "";
    std::string text = fmt::format("the last lines of rank {}{} were:", end.rank, of_spawned_job(plan.id));
    for (const std::string_view line :
         split(std::string_view(end.last_lines).substr(0, end.last_lines.size() - 1), '\n'))
        text += fmt::format("\n    {}", line);
    return text;
}

int status_of_end(const report::RankEnded& end) {
    if (end.how == How::signalled) return exit_status::of_signal(end.value);
    const int code = end.value & 0xff;
    const bool may_be_zero = end.how == How::exited || (end.how == How::aborted && end.value == 0);
    return code != 0 || may_be_zero ? code : exit_status::unfinished;
}

/// The failure of a rank that exited, whatever its status, while somebody waits for it.
Failure blocking_exit(Failure exit, std::string_view consequence) {
    if (exit.status == 0) exit.status = exit_status::unfinished;
    exit.cause += fmt::format(", but {}", consequence);
    return exit;
}

Failure as_plain(Failure failure) {
    failure.kind = Failure::Kind::plain;
    return failure;
}

}  // namespace

JobOutcome::Reaction JobOutcome::rank_ended(const report::RankEnded& end, const std::string& host,
                                            std::size_t ranks_left) {
    if (ending_ == Ending::stopped) return {};
    Failure failure{.status = status_of_end(end), .cause = describe_end(end, plan_, host)};
    failure.host = plan_.layout.host_of(end.rank);
    if (failure.status != 0) failure.excerpt = excerpt_of(end, plan_);
    if (end.how == How::signalled) failure.signal = end.value;
    if (end.mpi_programs < earliest_exit_.programs) earliest_exit_ = {end.mpi_programs, failure};
    failure.other_ranks = ranks_left - std::min<std::size_t>(ranks_left, end.ended_here);

    if (ending_ == Ending::none && is_fatal(end)) return judge_fatal_end(end, std::move(failure));
    if (ending_ == Ending::none && plan_.is_awaited_by_parent && end.mpi_programs == 0 && !pending_) {
        const std::string& program = plan_.apps.at(plan_.app_of(end.rank)).arguments.at(0);
        return stop_for(blocking_exit(std::move(failure),
                                      program + " never called MPI_Init, and its parent waits for that"));
    }
    Reaction reaction{.starts_timer = !programs_.empty()};
    if (ending_ == Ending::none && end.how != How::exited) {
        reaction.failure = survive(end.rank, std::move(failure));
    } else if (failure.status != 0 && !pending_ && !forgiven_ranks_.contains(end.rank)) {
        reaction.failure = as_plain(std::move(failure));
    }
    return reaction;
}

Failure JobOutcome::survive(RankId rank, Failure death) {
    death.kind = Failure::Kind::survived;
    if (!plan_.settings.survivors_decide) {
        death.cause += "; the other ranks go on (-disable-auto-cleanup)";
        return death;
    }
    forgiven_ranks_.add(rank);
    // The parent of a spawned job outlives it, and may spawn another.
    if (forgiven_ranks_.size() == plan_.size() && !plan_.parent) {
        death.cause += ", and no rank is left to recover";
        return as_plain(std::move(death));
    }
    death.status = 0;
    death.cause += "; the other ranks go on (--with-ft)";
    return death;
}

bool JobOutcome::is_fatal(const report::RankEnded& end) const {
    if (end.how == How::exited)
        return end.value != 0 && (plan_.settings.kill_on_bad_exit || plan_.settings.torch);
    return end.how == How::aborted || plan_.settings.auto_cleanup;
}

JobOutcome::Reaction JobOutcome::judge_fatal_end(const report::RankEnded& end, Failure failure) {
    if (end.how == How::aborted) {
        if (pending_) return {};
        if (plan_.settings.silent_abort) failure.cause.clear();
        if (!plan_.settings.auto_cleanup || plan_.size() == 1) return stop_for(std::move(failure));
        // MPI libraries abort when they find a peer dead, often before that death has been reported.
        pending_ = {std::move(failure), true};
        return {.asks_for_deaths = true};
    }
    if (pending_ && !pending_->is_abort) return {};
    if (failure.signal > 0 && (stop_requests & signal_set(failure.signal)) != 0) {
        // A scheduler may be sending this signal to every process. If so, the other ranks must not be stopped.
        pending_ = {failure, false};
        return {.failure = as_plain(std::move(failure)), .starts_timer = true};
    }
    return stop_for(std::move(failure));
}

JobOutcome::Reaction JobOutcome::progress(HostId host, const report::MpiProgress& progress) {
    if (progress.program == 0) {
        programs_.erase(host);
    } else {
        programs_[host] = progress.program;
    }
    return {.starts_timer = progress.program > earliest_exit_.programs};
}

JobOutcome::Reaction JobOutcome::decide() {
    // After a request to stop too: ranks that handle the signal cannot leave MPI_Init without the others.
    if (ending_ == Ending::stopped) return {};
    if (pending_) return stop_for(pending_->failure);
    const auto waits = [this](const auto& host) { return host.second > earliest_exit_.programs; };
    if (std::none_of(programs_.begin(), programs_.end(), waits)) return {};
    return stop_for(
        blocking_exit(earliest_exit_.failure, "the other ranks wait for it in MPI_Init; stopping them"));
}

JobOutcome::Reaction JobOutcome::stop_requested() {
    ending_ = std::max(ending_, Ending::requested);
    const std::optional<PendingFailure> pending = std::exchange(pending_, std::nullopt);
    return pending && pending->is_abort ? Reaction{.failure = as_plain(pending->failure)} : Reaction{};
}

void JobOutcome::stopped() {
    ending_ = Ending::stopped;
    pending_.reset();
}

JobOutcome::Reaction JobOutcome::stop_for(Failure failure) {
    pending_.reset();
    return {.failure = std::move(failure)};
}

}  // namespace iolaus
