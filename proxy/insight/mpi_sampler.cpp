#include "proxy/insight/mpi_sampler.hpp"

#include <algorithm>
#include <utility>

namespace iolaus::insight {
namespace {

/// A sample takes a CPU from some rank for about 20 us, so this keeps the cost near 0.2%.
constexpr Duration shortest_mpi_pause = std::chrono::milliseconds(10);
/// The pause is the time since start() divided by this, which keeps the error under 3% of that time.
constexpr int samples_per_age = 200;

double in_seconds(Clock::duration time) {
    return std::chrono::duration<double>(time).count();
}

}  // namespace

MpiSampler::MpiSampler(EventLoop& loop, preload::WaitShm& shm, std::size_t ranks, Duration longest_pause)
    : longest_pause_(std::max(longest_pause, shortest_mpi_pause)), timer_(loop, [this] {
          sample();
          schedule();
      }) {
    ranks_.reserve(ranks);
    for (std::size_t index = 0; index < ranks; ++index) ranks_.push_back({.meter = MpiMeter(shm.slot(index))});
}

void MpiSampler::start() {
    started_at_ = Clock::now();
    if (timer_.active()) {
        sample();
    } else {
        sampled_at_ = started_at_;
    }
    schedule();
}

void MpiSampler::schedule() {
    const auto age = std::chrono::duration_cast<Duration>(Clock::now() - started_at_);
    const bool uses_mpi = std::any_of(ranks_.begin(), ranks_.end(),
                                      [](const MeteredRank& rank) { return rank.meter.is_measuring(); });
    const Duration pause =
        uses_mpi ? std::clamp(age / samples_per_age, shortest_mpi_pause, longest_pause_) : longest_pause_;
    // The pause is random, or a program with the same period would always be sampled in the same place.
    timer_.start(Duration(std::uniform_int_distribution(pause.count() / 2, pause.count() * 3 / 2)(random_)));
}

void MpiSampler::sample() {
    const Clock::time_point now = Clock::now();
    const double elapsed = in_seconds(now - std::exchange(sampled_at_, now));
    for (MeteredRank& rank : ranks_) {
        if (!rank.exited_at) rank.meter.sample(elapsed);
    }
}

void MpiSampler::rank_exited(std::size_t local_index) {
    ranks_[local_index].exited_at = Clock::now();
}

void MpiSampler::fill(std::size_t local_index, Clock::time_point started_at, RankUsage& usage) const {
    const MeteredRank& rank = ranks_[local_index];
    rank.meter.fill(usage, in_seconds(started_at.time_since_epoch()),
                    in_seconds(rank.exited_at.value_or(Clock::now()).time_since_epoch()));
}

}  // namespace iolaus::insight
