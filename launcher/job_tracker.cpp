#include "launcher/job_tracker.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace iolaus {

std::string name_hosts(const RangeSet& ids, const std::vector<Host>& hosts) {
    std::vector<std::string> names;
    for (const HostId id : ids.members()) names.push_back(hosts.at(id).name);
    return fold_host_names(names);
}

void JobTracker::submit(JobPlan plan) {
    const JobId id = plan.id;
    active_[id].unended = plan.layout.hosts();
    plans_[id] = std::move(plan);
    if (closed_) return cancel(id, *closed_);
    // The first job's plan follows the logins down the tree, so each host checks it while others still join.
    id == 0 ? prepare(id) : prepare_waiting_jobs();
}

void JobTracker::joined(HostId host, const report::Joined& joined) {
    joining_.remove({host});
    live_.add(host);
    const auto first_job = active_.find(0);
    if (joined.was_adopted && first_job != active_.end() && first_job->second.stage == Stage::checking) {
        sender_.send(host, Command(command::Prepare{plans_.at(0)}));
    }
    prepare_waiting_jobs();
}

std::vector<JobId> JobTracker::jobs_before(Stage stage) const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : active_) {
        if (job.stage < stage) ids.push_back(id);
    }
    return ids;
}

// The tree can change its shape until the last host has joined, and a broadcast then misses those that move.
void JobTracker::prepare_waiting_jobs() {
    if (!joining_.empty()) return;
    for (const JobId id : jobs_before(Stage::checking)) {
        RangeSet missing = active_.at(id).unended;
        missing.remove(live_);
        if (missing.empty()) {
            prepare(id);
        } else {
            cancel(id, Error(name_hosts(missing, events_.hosts()) + " could not be reached"));
        }
    }
}

void JobTracker::prepare(JobId id) {
    Progress& job = active_.at(id);
    job.stage = Stage::checking;
    job.awaited = live_;
    job.awaited.add(joining_);
    sender_.send(all_hosts, Command(command::Prepare{plans_.at(id)}));
}

void JobTracker::checked(HostId host, const report::Checked& checked) {
    const auto found = active_.find(checked.job);
    if (found == active_.end() || found->second.stage != Stage::checking) return;
    Progress& job = found->second;
    if (checked.problem) {
        Refusal& refusal = job.refusals[checked.problem->text];
        refusal.status = checked.problem->status;
        refusal.hosts.add(host);
    }
    job.awaited.remove({host});
    if (!job.awaited.empty()) return;
    job.refusals.empty() ? start(checked.job) : cancel(checked.job, describe(job.refusals));
}

/// A line for each of the first few causes. The lowest host's decides the status.
Error JobTracker::describe(const std::map<std::string, Refusal>& refusals) const {
    constexpr std::size_t most_causes = 5;
    std::map<HostId, std::string> lines;
    int status = 0;
    for (const auto& [cause, refusal] : refusals) {
        lines[refusal.hosts.front()] = fmt::format("{}: {}", name_hosts(refusal.hosts, events_.hosts()), cause);
        if (lines.begin()->first == refusal.hosts.front()) status = refusal.status;
    }
    std::vector<std::string> shown;
    for (const auto& [host, line] : lines) {
        if (shown.size() < most_causes) shown.push_back(line);
    }
    if (lines.size() > most_causes) shown.push_back("and " + counted(lines.size() - most_causes, "more cause"));
    return Error(join(shown, "\n"), status);
}

void JobTracker::start(JobId id) {
    try {
        if (!events_.approve(plans_.at(id))) {
            sender_.send(all_hosts, Command(command::Cancel{id}));
            return retire(id);
        }
    } catch (const Error& refusal) {
        return cancel(id, refusal);
    }
    Progress& job = active_.at(id);
    job.stage = Stage::starting;
    job.awaited = job.unended;
    job.ranks_left = plans_.at(id).size();
    sender_.send(all_hosts, Command(command::Start{id}));
}

void JobTracker::started(HostId host, const report::Started& started) {
    const auto found = active_.find(started.job);
    if (found == active_.end() || found->second.stage != Stage::starting) return;
    if (started.problem) return cancel(started.job, Error(started.problem->text, started.problem->status));
    Progress& job = found->second;
    job.awaited.remove({host});
    if (!job.awaited.empty()) return;
    job.stage = Stage::running;
    events_.all_started(plans_.at(started.job));
}

void JobTracker::ended(HostId host, const report::Ended& ended) {
    if (!counts(ended.job)) return;
    Progress& job = active_.at(ended.job);
    job.unended.remove({host});
    job.ranks_left -= ended.wait_statuses.size();
    if (job.unended.empty()) retire(ended.job);
}

std::size_t JobTracker::ranks_left() const {
    std::size_t left = 0;
    for (const auto& [id, job] : active_) left += job.ranks_left;
    return left;
}

bool JobTracker::hosts_lost(const RangeSet& hosts, const Error& why) {
    const bool had_joined = !live_.intersection(hosts).empty();
    live_.remove(hosts);
    joining_.remove(hosts);
    if (had_joined) return true;
    for (const JobId id : jobs_before(Stage::starting)) {
        const Progress& job = active_.at(id);
        const RangeSet& needed = job.stage == Stage::checking ? job.awaited : job.unended;
        if (!needed.intersection(hosts).empty()) cancel(id, why);
    }
    prepare_waiting_jobs();
    return false;
}

bool JobTracker::close(const Error& why) {
    closed_ = why;
    for (const JobId id : jobs_before(Stage::starting)) {
        if (active_.contains(id)) cancel(id, why);
    }
    return !active_.empty();
}

bool JobTracker::counts(JobId job) const {
    const auto found = active_.find(job);
    return found != active_.end() && found->second.stage >= Stage::starting;
}

void JobTracker::cancel(JobId id, const Error& why) {
    const bool was_prepared = active_.at(id).stage != Stage::awaiting_hosts;
    active_.erase(id);
    // The first job's ranks get the usual SIGTERM instead, as its failure stops everything.
    if (was_prepared && id != 0) sender_.send(all_hosts, Command(command::Cancel{id}));
    events_.not_started(plans_.at(id), why);
    events_.over(plans_.at(id));
}

void JobTracker::retire(JobId id) {
    active_.erase(id);
    events_.over(plans_.at(id));
}

}  // namespace iolaus
