#include "launcher/spawns.hpp"

namespace iolaus {

void Spawns::request(const Job& parent, HostId host, const report::SpawnWanted& wanted) {
    const PendingSpawn spawn{parent.plan().id, host, wanted};
    try {
        submit(spawn);
    } catch (const Error& error) {
        answer_with_error(spawn, error.what());
    }
}

/// Null if that job has ended.
Job* Spawns::parent_of(const PendingSpawn& spawn) const {
    const auto parent = manager_.jobs().find(spawn.parent);
    return parent != manager_.jobs().end() ? parent->second.get() : nullptr;
}

void Spawns::submit(const PendingSpawn& spawn) {
    const Job* parent = parent_of(spawn);
    if (parent == nullptr || parent->ending() != Ending::none) fail("the job is being stopped");
    manager_.restart_cut_off_hosts();
    planner_.avoid(manager_.unusable_hosts());
    const JobPlan plan = planner_.plan_spawned_job(spawn.wanted.spawn);
    for (const std::string& warning : planner_.take_warnings()) manager_.say("warning: " + warning);
    try {
        manager_.submit(plan, planner_.hosts(), owner_);
    } catch (const Error&) {
        planner_.release(plan);
        throw;
    }
    pending_[plan.id] = spawn;
}

void Spawns::started(const Job& job) {
    const JobPlan& plan = job.plan();
    if (const auto spawn = pending_.extract(plan.id))
        answer(spawn.mapped(), {.job = plan.id, .job_name = plan.name, .size = plan.size()});
}

void Spawns::refused(const Job& job, const std::string& cause) {
    const auto spawn = pending_.extract(job.plan().id);
    if (!spawn) return;
    if (job.was_approved() || job.plan().layout.hosts().intersection(manager_.unusable_hosts()).empty())
        return answer_with_error(spawn.mapped(), cause);
    try {
        planner_.release(job.plan());
        submit(spawn.mapped());
        manager_.say(fmt::format("warning: {}\nspawned ranks go to the other hosts instead", cause));
    } catch (const Error&) {
        answer_with_error(spawn.mapped(), cause);  // the request named that host, or there is no other
    }
}

void Spawns::reaped(const Job& job) {
    if (const auto spawn = pending_.extract(job.plan().id))
        answer(spawn.mapped(), {.error = "the job was stopped"});
}

void Spawns::answer(const PendingSpawn& spawn, const SpawnResult& result) {
    if (Job* parent = parent_of(spawn)) parent->answer_spawn(spawn.host, spawn.wanted.request, result);
}

void Spawns::answer_with_error(const PendingSpawn& spawn, const std::string& cause) {
    const Job* parent = parent_of(spawn);
    if (parent != nullptr && parent->ending() != Ending::stopped)
        manager_.printer().say("a spawn failed: " + cause);
    answer(spawn, {.error = cause});
}

}  // namespace iolaus
