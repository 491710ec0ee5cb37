#include "proxy/insight/job_mpi_watch.hpp"

#include "proxy/wait/job_waiting.hpp"

namespace iolaus::insight {

MpiSampler* JobMpiWatch::sampler() {
    if (sampler_) return &*sampler_;
    auto* waiting = job_.part<JobWaiting>();  // A plain command has none.
    preload::WaitShm* shm = waiting != nullptr ? waiting->shm() : nullptr;
    if (shm == nullptr) return nullptr;
    Duration longest_pause = std::chrono::milliseconds(100);
    if (const auto timeout = job_.plan.settings.hang_timeout) {
        // Each check for a hang needs a few samples, to tell a loop of tests from one that also computes.
        longest_pause = std::min(longest_pause, StallDetector::period_for(*timeout) / 4);
    }
    return &sampler_.emplace(loop_, *shm, job_.ranks.size(), longest_pause);
}

void JobMpiWatch::start(const std::function<UsageSampler&()>& usage_sampler) {
    sample_quickly();
    const auto timeout = job_.plan.settings.hang_timeout;
    if (!timeout) return;
    hang_watch_.emplace(
        loop_, job_.ranks, sampler(), *timeout,
        HangWatch::Callbacks{.read = [this, &source = usage_sampler()] { return read_ranks(source); },
                             .send = [this](const HangMessage& message) { job_.send(message); }});
}

void JobMpiWatch::sample_quickly() {
    if (!is_reaped_ && sampler() != nullptr) sampler_->start();
}

void JobMpiWatch::exited(const LocalRank& rank) {
    if (sampler() != nullptr) sampler_->rank_exited(rank.local_index);
}

/// The hang watch goes on, since ranks on other hosts may still wait for these.
void JobMpiWatch::reaped() {
    is_reaped_ = true;
    if (sampler_) sampler_->stop();
}

void JobMpiWatch::receive(const Envelope& envelope) {
    if (envelope.topic != Topic::hang || !hang_watch_) return;
    const auto message = envelope.open<HangMessage>();
    if (const auto* request = std::get_if<AskPositions>(&message)) hang_watch_->ask(*request);
}

void JobMpiWatch::fill(const LocalRank& rank, RankUsage& usage) {
    if (sampler() != nullptr && rank.pid != 0) sampler_->fill(rank.local_index, rank.started_at, usage);
    auto* waiting = job_.part<JobWaiting>();
    if (!usage.mpi && waiting != nullptr) usage.mpi_detail.why_unknown = waiting->why_missed(rank);
}

std::vector<ActivityReading> JobMpiWatch::read_ranks(UsageSampler& usage_sampler) {
    std::vector<ActivityReading> readings;
    for (std::vector<ProcessReading>& family : usage_sampler.read_families(job_)) {
        const Duration paused = job_.output().usage(job_.ranks[readings.size()]).paused;
        readings.push_back(
            {.family = std::move(family), .output_paused = std::chrono::duration<double>(paused).count()});
    }
    return readings;
}

}  // namespace iolaus::insight
