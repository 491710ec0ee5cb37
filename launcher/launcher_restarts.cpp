// What mpiexec does between two attempts of --restarts.
#include <unistd.h>

#include <algorithm>

#include "launcher/launcher.hpp"
#include "launcher/stdio_config.hpp"

namespace iolaus {

void Launcher::hosts_lost(const RangeSet& hosts, const Error& cause) {
    const bool may_go_on = restarts_ && !hosts.contains(root_host) && verdict_.ending() == Ending::none &&
                           (has_unreaped_jobs() || restart_is_scheduled());
    if (!may_go_on) return tree_failed(cause);
    restarts_->hosts_lost(hosts);
    const auto runs_there = [&](const auto& job) { return !job.second->hosts().intersection(hosts).empty(); };
    if (restart_is_scheduled() || std::none_of(manager_.jobs().begin(), manager_.jobs().end(), runs_there))
        manager_.say(fmt::format("warning: {}", cause.what()));
}

/// Returns whether the failure has been dealt with. With none, the attempt's ranks have all exited.
bool Launcher::restart_after(const std::optional<Failure>& failure) {
    if (!restarts_ || verdict_.ending() != Ending::none) return false;
    try {
        if (!restarts_->schedule(failure)) return false;
    } catch (const Error& too_few_slots) {
        verdict_ = {};
        tree_failed(too_few_slots);
        return true;
    }
    verdict_ = {};
    for (const auto& [id, job] : manager_.jobs()) job->stop();
    return true;
}

void Launcher::job_ended(Job& /*job*/) {
    if (restarts_) restarts_->job_ended();
}

void Launcher::submit_again(JobPlan plan) {
    manager_.printer().needs_returns = nullptr;
    input_.reset();
    plan.settings.stdin_route = route_of_stdin(plan);
    const bool was_read = plan.settings.stdin_route != StdinRoute::none && attempt_of(plan.id) > 0;
    if (was_read && isatty(STDIN_FILENO) == 0 &&
        (stdin_position_ < 0 || lseek(STDIN_FILENO, stdin_position_, SEEK_SET) < 0))
        manager_.say("stdin is not a file, so later attempts read only what is left of it");
    submit(std::move(plan));
}

}  // namespace iolaus
