#include "proxy/insight/usage_sampler.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "proxy/host_job.hpp"

namespace iolaus::insight {
namespace {

using namespace std::chrono_literals;

/// Samples come quickly at first, so that a short job has some too.
constexpr Duration first_sampling_pause = 10ms;
constexpr Duration usual_sampling_pause = 100ms;
/// Sampling holds the loop for about this long, and then rests this many times as long: 0.25% of a core.
constexpr Duration sampling_slice = 1ms;
constexpr int rest_per_sampling_time = 400;

Duration thread_cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);  // this clock always exists
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000);
}

double age_of(const LocalRank& rank) {
    return std::chrono::duration<double>(Clock::now() - rank.started_at).count();
}

RankState state_of(const LocalRank& rank) {
    if (rank.exit) return RankState::exited;
    if (rank.in_fence) return RankState::in_fence;
    if (rank.phase == MpiPhase::finalized) return RankState::finalized;
    return rank.phase == MpiPhase::initialised ? RankState::running : RankState::not_initialised;
}

}  // namespace

UsageSampler::UsageSampler(ProxyCore& core) : core_(core), timer_(core.loop(), [this] { sample_some(); }) {}

void UsageSampler::follow_new_ranks() {
    for (const auto& [id, job] : core_.jobs()) {
        for (const LocalRank& rank : job->ranks) {
            if (!rank.running() || by_rank_.contains(&rank)) continue;
            sampled_ranks_.push_back({.rank = rank, .meter = RankMeter(rank.pid), .roots = {rank.pid}});
            by_rank_[&rank] = by_child_[rank.pid] = &sampled_ranks_.back();
        }
    }
}

void UsageSampler::forget(const LocalJob& job) {
    credit_reaped();
    const auto is_of_job = [&](const SampledRank* sampled) {
        return sampled != nullptr && &sampled->rank.job == &job;
    };
    std::erase_if(by_child_, [&](const auto& entry) { return is_of_job(entry.second); });
    for (const LocalRank& rank : job.ranks) by_rank_.erase(&rank);
    sampled_ranks_.remove_if([&](const SampledRank& sampled) { return is_of_job(&sampled); });
}

void UsageSampler::sample_continually() {
    follow_new_ranks();
    if (timer_.active() || sampled_ranks_.empty()) return;
    shortest_pause_ = first_sampling_pause;
    timer_.start(shortest_pause_);
}

void UsageSampler::sample_some() {
    const Duration began = thread_cpu_time();
    adopt_orphans();
    for (std::size_t left = sampled_ranks_.size(); left > 0; --left) {
        sample(sampled_ranks_.front());
        sampled_ranks_.splice(sampled_ranks_.end(), sampled_ranks_, sampled_ranks_.begin());
        if (thread_cpu_time() - began >= sampling_slice) break;
    }
    shortest_pause_ = std::min(2 * shortest_pause_, usual_sampling_pause);
    timer_.start(std::max(shortest_pause_, (thread_cpu_time() - began) * rest_per_sampling_time));
}

void UsageSampler::sample_all() {
    adopt_orphans();
    for (SampledRank& sampled : sampled_ranks_) sample(sampled);
}

std::vector<std::vector<ProcessReading>> UsageSampler::read_families(const LocalJob& job) {
    adopt_orphans();
    std::vector<std::vector<ProcessReading>> families(job.ranks.size());
    for (const LocalRank& rank : job.ranks) {
        if (const auto found = by_rank_.find(&rank); found != by_rank_.end()) {
            families[rank.local_index] = sample(*found->second);
        }
    }
    return families;
}

std::vector<ProcessReading> UsageSampler::sample(SampledRank& sampled) {
    if (sampled.roots.empty()) return {};
    std::vector<ProcessReading> family;
    for (const pid_t root : sampled.roots) {
        for (ProcessReading& process : read_family(root)) family.push_back(std::move(process));
    }
    sampled.meter.observe(age_of(sampled.rank), family);
    return family;
}

void UsageSampler::adopt_orphans() {
    credit_reaped();
    follow_new_ranks();  // a rank that the worker thread started is not listed among this thread's children
    for (const pid_t child : read_own_children()) owner_of(child);
}

/// An orphan belongs to the rank among whose processes it was seen, or whose process group it is in.
UsageSampler::SampledRank* UsageSampler::owner_of(pid_t child) {
    if (!by_child_.contains(child)) follow_new_ranks();
    const auto [entry, is_new] = by_child_.try_emplace(child, nullptr);
    if (!is_new) return entry->second;
    const pid_t group = getpgid(child);
    for (SampledRank& sampled : sampled_ranks_) {
        if (sampled.rank.pid != group && !sampled.meter.has_seen(child)) continue;
        sampled.roots.push_back(child);
        return entry->second = &sampled;
    }
    return nullptr;
}

void UsageSampler::before_reaping(pid_t pid) {
    credit_reaped();
    const auto zombie = read_process(pid);
    if (zombie && zombie->parent != getpid()) return;  // it died while we traced it, and goes to its parent
    SampledRank* sampled = owner_of(pid);
    by_child_.erase(pid);
    if (sampled == nullptr) return;
    std::erase(sampled->roots, pid);
    if (pid == sampled->rank.pid && !sampled->wall) sampled->wall = age_of(sampled->rank);
    if (zombie) sampled->meter.observe_zombie(*zombie);
    being_reaped_ = sampled;
    before_reaping_ = read_reaped_totals();
    core_.loop().defer([this] { credit_reaped(); });
}

/// The growth of our children's totals across the reap is what the process and its descendants used.
void UsageSampler::credit_reaped() {
    if (being_reaped_ == nullptr) return;
    Totals added = read_reaped_totals();
    added.add(before_reaping_, -1);
    added.raise_to({});
    std::exchange(being_reaped_, nullptr)->meter.add_reaped(added);
}

RankUsage UsageSampler::usage_of(const LocalRank& rank) {
    credit_reaped();
    RankUsage usage{.job = rank.job.plan.id,
                    .rank = rank.id,
                    .host = core_.host_id(),
                    .pid = rank.pid,
                    .state = state_of(rank),
                    .uses_mpi = rank.mpi_programs > 0,
                    .cpus = rank.cpus};
    if (rank.pid == 0) return usage;
    const OutputUsage output = HostJob::of(rank).output().usage(rank);
    usage.output = static_cast<double>(output.bytes);
    usage.paused = std::chrono::duration<double>(output.paused).count();
    if (const auto found = by_rank_.find(&rank); found != by_rank_.end()) {
        usage.wall = found->second->wall.value_or(age_of(rank));
        usage.paused = std::min(*usage.paused, *usage.wall);  // output that waits after the exit delays no rank
        found->second->meter.fill(usage, kept_);
    }
    if (rank.exit) {
        const rusage& last = rank.exit->usage;
        usage.wait_status = rank.exit->wait_status;
        usage.cpu = std::max(usage.cpu.value_or(0), cpu_seconds(last));
        // The kernel's peak is never below ours, since the rank shared our memory until its exec.
        rusage own{};
        if (!usage.max_rss || getrusage(RUSAGE_SELF, &own) != 0 || last.ru_maxrss > own.ru_maxrss) {
            usage.max_rss = std::max(usage.max_rss.value_or(0), static_cast<double>(last.ru_maxrss) * 1024);
        }
    }
    return usage;
}

}  // namespace iolaus::insight
