#include "launcher/tasks/attempt.hpp"

#include <algorithm>
#include <csignal>

#include "launcher/launcher.hpp"

namespace iolaus::tasks {
namespace {

double in_seconds(Clock::duration time) {
    return std::chrono::duration<double>(time).count();
}

/// The job's messages name "rank 0 on HOST", which means nothing to the user of a task.
std::string cause_for_task(const Failure& failure) {
    if (failure.signal != 0)
        return failure.cause.substr(std::min(failure.cause.find("killed by"), failure.cause.size()));
    return failure.kind == Failure::Kind::plain ? "" : failure.cause;
}

}  // namespace

Attempt::Attempt(pool::Pool& pool, QueuedTask queued, JobPlan plan, std::optional<Duration> timeout,
                 Callback on_end)
    : pool_(pool),
      queued_(std::move(queued)),
      host_(plan.layout.host_of(0)),
      job_number_(number_of(plan.id)),
      on_end_(std::move(on_end)),
      record_{.task = queued_.task,
              .attempt = queued_.attempt,
              .start = std::chrono::system_clock::now(),
              .output = plan.settings.output.own_files_name},
      time_left_(timeout),
      time_limit_(pool.loop(), [this, timeout] { job_->fail(time_limit_error(*timeout)); }) {
    add_host_name(host_);
    job_ = &pool.manager().submit(std::move(plan), pool.manager().hosts(), *this);
}

void Attempt::add_host_name(HostId host) {
    const std::string& name = pool_.manager().hosts().at(host).name;
    if (std::find(record_.hosts.begin(), record_.hosts.end(), name) == record_.hosts.end())
        record_.hosts.push_back(name);
}

void Attempt::pass_signal(const command::PassSignal& signal) {
    if (job_ == nullptr) return;
    if ((stop_requests & signal_set(signal.number)) != 0 && job_->stage() < Job::Stage::reaped &&
        job_->ending() == Ending::none) {
        record_.was_interrupted = true;
    }
    if (signal.number == SIGTSTP || signal.number == SIGCONT) is_suspended_ = signal.number == SIGTSTP;
    job_->pass_signal(signal);
    update_time_limit();
}

void Attempt::interrupt(const Error& cause, bool kill_at_once) {
    if (job_ == nullptr) {
        children_.clear();
        return pool_.loop().defer(std::exchange(on_end_, [] {}));
    }
    record_.was_interrupted = true;
    if (job_->stage() < Job::Stage::reaped) job_->fail(cause);
    job_->stop(kill_at_once);
}

void Attempt::hosts_lost(const RangeSet& hosts) {
    const auto is_there = [&](const auto& child) { return !child.second.intersection(hosts).empty(); };
    record_.was_lost |= hosts.contains(host_) || std::any_of(children_.begin(), children_.end(), is_there);
}

void Attempt::child_changed(pool::LeaseId child) {
    const auto& leases = pool_.leases().scheduler().leases();
    if (const auto lease = leases.find(child); lease != leases.end()) {
        RangeSet& hosts = children_[child];
        for (const pool::Share& share : lease->second.shares) {
            hosts.add(share.host);
            add_host_name(share.host);
        }
    } else {
        children_.erase(child);
    }
    update_time_limit();
    end_if_over();
}

/// The time limit is paused while the task only waits for slots, and while it is suspended.
void Attempt::update_time_limit() {
    if (!time_left_) return;
    const Clock::time_point now = Clock::now();
    if (counting_since_) *time_left_ -= std::chrono::duration_cast<Duration>(now - *counting_since_);
    const auto waits = [](const auto& child) { return child.second.empty(); };
    const bool only_waits = !children_.empty() && std::all_of(children_.begin(), children_.end(), waits);
    const bool counts = job_ != nullptr && job_->was_approved() && !only_waits && !is_suspended_;
    counting_since_ = counts ? std::optional(now) : std::nullopt;
    counts ? time_limit_.start(std::max(*time_left_, Duration::zero())) : time_limit_.stop();
}

void Attempt::job_failed(Job& /*job*/, const Failure& failure) {
    if (record_.status != 0) return;
    record_.status = failure.status;
    record_.cause = cause_for_task(failure);
}

void Attempt::spawn_wanted(Job& job, HostId host, const report::SpawnWanted& wanted) {
    job.answer_spawn(host, wanted.request, {.error = "a task is not an MPI job; start it with mpiexec"});
}

void Attempt::job_ended(Job& job) {
    job_ = nullptr;
    time_limit_.stop();
    was_started_ = job.was_approved();
    used_streams_ = job.used_streams();
    was_told_to_end_ = job.ending() != Ending::none;
    record_.wall_seconds = in_seconds(Clock::now() - began_);
    record_.cpu_seconds = in_seconds(job.used().cpu_time);
    record_.max_rss_bytes = job.used().max_rss_bytes;
    record_.was_lost &= record_.status != 0;
    end_if_over();
}

/// An mpiexec that was killed with the task may still have ranks on other hosts. A retry waits for them.
void Attempt::end_if_over() {
    if (job_ == nullptr && (children_.empty() || !was_told_to_end_))
        pool_.loop().defer(std::exchange(on_end_, [] {}));
}

}  // namespace iolaus::tasks
