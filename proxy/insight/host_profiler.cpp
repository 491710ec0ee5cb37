#include "proxy/insight/host_profiler.hpp"

#include <algorithm>

namespace iolaus::insight {
namespace {

/// The watch goes on past its shortest time until there are this many samples.
constexpr std::uint64_t wanted_stack_samples = 100;
constexpr Duration shortest_sample_pause = std::chrono::milliseconds(15);
/// Ranks run at least this many times as long as they are stopped.
constexpr int running_per_stop = 4;
constexpr Duration longest_sample_pause = std::chrono::milliseconds(500);

RankReading read_rank(RankUsage usage) {
    const bool is_running = usage.pid != 0 && !usage.wait_status;
    std::vector<ProcessReading> family = is_running ? read_family(usage.pid) : std::vector<ProcessReading>();
    return {.usage = std::move(usage), .family = std::move(family)};
}

/// Stacks do not show whether a test succeeds, so loops of tests alone are not taken for a hang.
HostProgress progress_of(const std::vector<RankProgress>& ranks) {
    const auto any = [&](bool RankProgress::*holds) {
        return std::any_of(ranks.begin(), ranks.end(), [&](const RankProgress& rank) { return rank.*holds; });
    };
    if (any(&RankProgress::is_active)) return HostProgress::active;
    return any(&RankProgress::is_stuck) ? HostProgress::waiting : HostProgress::idle;
}

}  // namespace

HostProfiler::HostProfiler(EventLoop& loop, Worker& tracer, Callbacks callbacks)
    : tracer_(tracer), callbacks_(std::move(callbacks)), timer_(loop, [this] { take_sample(); }) {}

void HostProfiler::ask(std::uint32_t request) {
    constexpr std::size_t most_waiting = 64;  // mpiexec's own timeout covers further requests
    if (requests_.size() < most_waiting) requests_.push_back(request);
    if (sampler_) return;
    began_ = Clock::now();
    throttle_.emplace(Cgroups::of_this_process());
    HostUsage usage = callbacks_.measure();
    std::vector<StackSampler::Rank> ranks;
    for (RankUsage& rank : usage.ranks) {
        ranks.push_back({.pid = rank.wait_status ? 0 : rank.pid, .uses_mpi = rank.uses_mpi});
        before_.push_back(read_rank(std::move(rank)));
    }
    sampler_ = std::make_shared<StackSampler>(std::move(ranks));
    take_sample();
}

void HostProfiler::take_sample() {
    const auto stopped_for = std::make_shared<Duration>();
    tracer_.run([sampler = sampler_, stopped_for] { *stopped_for = sampler->sample(); },
                [this, stopped_for] { sampled(*stopped_for); });
}

void HostProfiler::sampled(Duration stopped_for) {
    const auto age = Clock::now() - began_;
    if (age >= longest_profile || (age >= shortest_profile && sampler_->rounds() >= wanted_stack_samples))
        return finish();
    const auto pause =
        std::clamp(stopped_for * running_per_stop, shortest_sample_pause, longest_sample_pause).count();
    // The pause is random, or a program with the same period would always be sampled in the same place.
    timer_.start(Duration(std::uniform_int_distribution(pause / 2, pause * 3 / 2)(random_)));
}

void HostProfiler::finish() {
    HostProfile profile{.usage = callbacks_.measure(), .samples = sampler_->rounds()};
    profile.usage.throttling = throttle_->so_far();
    std::map<std::pair<JobId, RankId>, std::size_t> watched;
    for (std::size_t index = 0; index < before_.size(); ++index)
        watched[{before_[index].usage.job, before_[index].usage.rank}] = index;

    std::vector<RankProgress> of_ranks;
    for (RankUsage& rank : profile.usage.ranks) {
        const auto found = watched.find({rank.job, rank.rank});
        if (found == watched.end()) {  // it was spawned meanwhile, so its figures are all of the watch
            of_ranks.push_back({.is_active = true});
            continue;
        }
        const RankReading after = read_rank(rank);
        const RankSamples& samples = sampler_->samples_of(found->second);
        of_ranks.push_back(progress_between(before_[found->second], after, samples));
        rank = usage_between(before_[found->second], after, samples);
    }
    profile.progress = progress_of(of_ranks);
    if (profile.progress != HostProgress::active) {
        for (RankProgress& rank : of_ranks) profile.positions.push_back(std::move(rank.position));
    }
    before_.clear();
    sampler_.reset();
    for (const std::uint32_t request : std::exchange(requests_, {})) {
        profile.request = request;
        callbacks_.send(profile);
    }
}

}  // namespace iolaus::insight
