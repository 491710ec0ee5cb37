#include "proxy/job_table.hpp"

#include <algorithm>

namespace iolaus {

JobTable::JobTable(HostResources resources, const ProxyServices& services)
    : resources_(std::move(resources)), services_(services) {}

void JobTable::receive(const Envelope& envelope) {
    const auto job = jobs_.find(*envelope.job);
    if (envelope.topic != Topic::job) return job != jobs_.end() ? job->second->receive(envelope) : void();
    auto command = envelope.open<JobCommand>();
    if (auto* order = std::get_if<command::Prepare>(&command)) return prepare(std::move(order->plan));
    if (std::holds_alternative<command::Release>(command)) return release(*envelope.job);
    if (job != jobs_.end()) job->second->handle(command);
}

void JobTable::prepare(JobPlan plan) {
    const auto is_this_job = [&](const auto& job) { return job->plan.id == plan.id; };
    if (is_closed_ || jobs_.contains(plan.id) || std::any_of(unchecked_.begin(), unchecked_.end(), is_this_job))
        return;
    unchecked_.push_back(std::make_shared<HostJob>(resources_, std::move(plan)));
    check_next();
}

/// One at a time, since a job is placed beside the ranks of those before it.
void JobTable::check_next() {
    if (is_checking_ || unchecked_.empty()) return;
    is_checking_ = true;
    const std::shared_ptr<HostJob> job = unchecked_.front();
    // The first job's mark is 0, which changes nothing in its ranks.
    job->check(services_, next_mark_++, [this, job](bool passed) {
        is_checking_ = false;
        const bool is_wanted = std::erase(unchecked_, job) > 0;
        if (passed && is_wanted) jobs_[job->plan.id] = job;
        if (passed && !is_wanted) job->end();
        check_next();
    });
}

void JobTable::release(JobId id) {
    std::erase_if(unchecked_, [id](const auto& job) { return job->plan.id == id; });
    const auto job = jobs_.find(id);
    if (job == jobs_.end()) return;
    job->second->end();
    has_released_jobs_ |= job->second->signals().ending() == Ending::none;
    jobs_.erase(job);
    resources_.on_change();
}

void JobTable::release_all() {
    while (!jobs_.empty()) release(jobs_.begin()->first);
}

void JobTable::advance() {
    for (const auto& [id, job] : jobs_) job->advance();
}

void JobTable::stop_all() {
    for (const auto& [id, job] : jobs_) job->handle(command::Stop{});
}

void JobTable::close() {
    is_closed_ = true;
    unchecked_.clear();
}

bool JobTable::processes_are_gone() const {
    return std::all_of(jobs_.begin(), jobs_.end(),
                       [](const auto& job) { return job.second->processes_are_gone(); });
}

bool JobTable::all_stopped() const {
    return std::all_of(jobs_.begin(), jobs_.end(),
                       [](const auto& job) { return job.second->signals().ending() == Ending::stopped; });
}

bool JobTable::all_drained() const {
    return std::all_of(jobs_.begin(), jobs_.end(), [](const auto& job) { return job.second->is_drained(); });
}

}  // namespace iolaus
