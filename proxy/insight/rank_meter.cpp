#include "proxy/insight/rank_meter.hpp"

#include <algorithm>

namespace iolaus::insight {

void RankMeter::observe(double age, const std::vector<ProcessReading>& family) {
    ++samples_;
    Totals totals = reaped_;
    std::string states;
    rss_ = 0;
    for (const ProcessReading& process : family) {
        totals.add(process.totals);
        rss_ += process.rss;
        for (const ThreadReading& thread : process.threads) {
            account(thread);
            if (thread.state != 'Z') states += thread.state;
        }
    }
    totals_.raise_to(totals);
    max_rss_ = std::max(max_rss_, rss_);
    max_threads_ = std::max(max_threads_, states.size());
    if (states.find('D') != std::string::npos && states.find('R') == std::string::npos) {
        blocked_ += age - sampled_age_;
        ++blocked_samples_;
    }
    sampled_age_ = age;
    // A process that is reparented can be missed by one sample, and must not then be counted twice.
    std::erase_if(threads_, [&](const auto& entry) { return entry.second.sample + 1 < samples_; });
}

void RankMeter::observe_zombie(const ProcessReading& zombie) {
    for (const ThreadReading& thread : zombie.threads) account(thread);
    threads_.erase(zombie.pid);
}

void RankMeter::add_reaped(const Totals& totals) {
    reaped_.add(totals);
    totals_.raise_to(reaped_);
}

void RankMeter::account(const ThreadReading& thread) {
    KnownThread& known = threads_[thread.id];
    known.sample = samples_;
    if (thread.times.run < known.times.run) return;  // it ended while it was being read
    const double run = thread.times.run - known.times.run;
    ThreadTimes& sum = thread.id == leader_ ? of_leader_ : of_others_;
    sum.run += run;
    sum.wait += std::max(0.0, thread.times.wait - known.times.wait);
    sum.disk += std::max(0.0, thread.times.disk - known.times.disk);
    known.times = thread.times;

    constexpr std::size_t most_affinities = 1024;
    const auto same = std::find_if(affinities_.begin(), affinities_.end(),
                                   [&](const Affinity& affinity) { return affinity.cpus == thread.cpus; });
    if (same != affinities_.end()) {
        same->run += run;
    } else if (affinities_.size() < most_affinities) {
        affinities_.push_back({.cpus = thread.cpus, .run = run});
    }
}

/// For CPU time that no sample covered, assume the same ratio of waiting to running as in the samples.
double RankMeter::cpu_wait(double wall) const {
    constexpr double smoothing = 0.02;  // seconds; keeps a very short sample from being extrapolated
    const double seen = of_leader_.wait + of_others_.wait;
    const double unseen_run = std::max(0.0, totals_.cpu - of_leader_.run - of_others_.run);
    const double estimate = seen + unseen_run * of_others_.wait / (of_others_.run + smoothing);
    return std::max(seen, std::min(estimate, wall * static_cast<double>(max_threads_) - totals_.cpu));
}

/// Leaves out the CPUs of threads that hardly ran, such as a script that binds the real program.
RangeSet RankMeter::working_cpus() const {
    constexpr double least_share = 0.25;  // of the longest run
    double longest = 0;
    for (const Affinity& affinity : affinities_) longest = std::max(longest, affinity.run);
    RangeSet cpus;
    for (const Affinity& affinity : affinities_) {
        if (affinity.run >= longest * least_share) cpus.add(affinity.cpus);
    }
    return cpus;
}

void RankMeter::fill(RankUsage& usage, const KernelCounters& kept) const {
    if (affinities_.empty()) return;  // nothing was ever read
    usage.cpus = working_cpus();
    usage.cpu = std::max(totals_.cpu, of_leader_.run + of_others_.run);
    if (kept.scheduling) usage.cpu_wait = cpu_wait(usage.wall.value_or(0));
    if (const double disk = of_leader_.disk + of_others_.disk; kept.disk_delay || disk > 0)
        usage.disk_wait = disk;
    if (kept.io) {
        // Mapped files reach storage without a read or a write. Output has a figure of its own.
        usage.read = std::max(totals_.read, totals_.storage_read);
        usage.written = std::max(totals_.written - usage.output.value_or(0), totals_.storage_written);
        usage.storage_read = totals_.storage_read;
        usage.storage_written = totals_.storage_written;
    }
    if (max_threads_ == 0) return;  // it was never seen alive
    usage.max_threads = static_cast<double>(max_threads_);
    usage.max_rss = max_rss_;
    if (usage.state != RankState::exited) usage.rss = rss_;
    constexpr std::uint64_t fewest_samples = 3;
    if (blocked_samples_ == 0 || blocked_samples_ >= fewest_samples) usage.blocked = blocked_;
}

}  // namespace iolaus::insight
