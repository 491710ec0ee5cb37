#include "launcher/restarts.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace iolaus {
namespace {

/// An attempt that fails sooner than this has probably got no further than the last one.
constexpr Duration quick_failure = std::chrono::seconds(10);

}  // namespace

Duration restart_pause(unsigned quick_failures) {
    constexpr unsigned most_doublings = 6;
    if (quick_failures < 2) return {};
    return std::chrono::milliseconds(500) * (1U << std::min(quick_failures - 2, most_doublings));
}

Restarts::Restarts(JobManager& manager, Planner& planner, Events events)
    : manager_(manager),
      planner_(planner),
      events_(std::move(events)),
      last_attempt_(manager.options().settings.restarts.value_or(0)),
      timer_(manager.loop(), [this] { start_when_ready(); }) {}

void Restarts::submitted(const JobPlan& plan) {
    current_ = plan;
    submitted_at_ = Clock::now();
    first_failure_.reset();
}

void Restarts::note_failure(const Failure& failure) {
    if (!first_failure_ && failure.status != 0) first_failure_ = failure;
}

void Restarts::hosts_lost(const RangeSet& hosts) {
    const auto may_run_there = [&](const auto& job) {
        return job.second->was_approved() && !job.second->hosts().intersection(hosts).empty();
    };
    // Two attempts must never write the same checkpoint, and we cannot tell a crash from a network cut.
    if (std::any_of(manager_.jobs().begin(), manager_.jobs().end(), may_run_there))
        not_before_ = std::max(not_before_, Clock::now() + manager_.time_to_fence_lost_host());
}

bool Restarts::schedule(const std::optional<Failure>& last) {
    if (is_cancelled_ || !first_failure_) return false;
    const std::string& cause = last && !last->cause.empty() ? last->cause : first_failure_->cause;
    if (last && last->kind == Failure::Kind::refusal) {
        // An attempt that never began, because a host could not be reached, is not counted.
        if (current_.layout.hosts().intersection(manager_.unusable_hosts()).empty()) return false;
        next_ = plan_attempt(attempt_of(current_.id), cause);
        return true;
    }
    if (attempt_of(current_.id) >= last_attempt_) return false;

    const std::optional<HostId> culprit = first_failure_->host;
    if (std::exchange(last_culprit_, culprit) == culprit && culprit) suspects_.add(*culprit);
    quick_failures_ = Clock::now() - submitted_at_ < quick_failure ? quick_failures_ + 1 : 0;
    not_before_ = std::max(not_before_, Clock::now() + restart_pause(quick_failures_));
    next_ = plan_attempt(attempt_of(current_.id) + 1,
                         fmt::format("attempt {} failed with status {}{}{}", attempt_of(current_.id),
                                     first_failure_->status, cause.empty() ? "" : ": ", cause));
    return true;
}

JobPlan Restarts::plan_attempt(std::uint32_t attempt, const std::string& cause) {
    manager_.restart_cut_off_hosts();
    const RangeSet& lost = manager_.unusable_hosts();
    // If there are too few spares to replace all suspect hosts, the newest suspect is replaced first.
    RangeSet all_suspects = lost;
    all_suspects.add(suspects_);
    RangeSet newest_suspect = lost;
    if (last_culprit_ && suspects_.contains(*last_culprit_)) newest_suspect.add(*last_culprit_);
    std::optional<JobPlan> plan;
    for (const RangeSet& left_out : {all_suspects, newest_suspect, lost}) {
        if (!plan) plan = planner_.plan_restart(current_, attempt, left_out);
    }
    if (!plan) {
        const char* remedy = manager_.options().settings.starter.pool
                                 ? "a job in a pool has no spares, but iolaus tasks would run it again"
                                 : "list more hosts than -n needs, to have spares";
        throw Error(fmt::format("{}\ntoo few slots are left for {} without {}; {}", cause,
                                counted(current_.size(), "rank"), name_hosts(lost, planner_.hosts()), remedy));
    }
    // A cause may have several lines. The first names it, and the others explain it.
    const std::size_t line_end = std::min(cause.find('\n'), cause.size());
    const double wait = std::chrono::duration<double>(not_before_ - Clock::now()).count();
    manager_.printer().say_verdict(fmt::format("{}; attempt {} runs on {}{}{}", cause.substr(0, line_end),
                                               attempt, name_hosts(plan->layout.hosts(), planner_.hosts()),
                                               wait > 0.1 ? fmt::format(" in {:.1f} s", wait) : "",
                                               cause.substr(line_end)));
    return std::move(*plan);
}

void Restarts::job_ended() {
    if (next_) timer_.start(Duration::zero());
}

void Restarts::start_when_ready() {
    if (!next_ || !manager_.jobs().empty()) return;
    if (const auto left = not_before_ - Clock::now(); left > Duration::zero())
        return timer_.start(std::chrono::ceil<Duration>(left));
    if (const RangeSet lost = next_->layout.hosts().intersection(manager_.unusable_hosts()); !lost.empty()) {
        planner_.release(*next_);
        try {
            next_ =
                plan_attempt(attempt_of(next_->id), name_hosts(lost, planner_.hosts()) + " was lost meanwhile");
        } catch (const Error& error) {
            return events_.give_up(error);
        }
    }
    events_.submit(*std::exchange(next_, std::nullopt));
}

void Restarts::cancel() {
    is_cancelled_ = true;
    next_.reset();
}

}  // namespace iolaus
