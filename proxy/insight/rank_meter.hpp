// Turns readings of a rank's processes into its figures.
//
// CPU time and bytes are exact, since the kernel adds them to the parent that reaps a process. A thread's
// waiting time is lost when it exits, so that is accumulated sample by sample.
#pragma once

#include <unordered_map>

#include "proxy/insight/proc_files.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

class RankMeter {
public:
    explicit RankMeter(pid_t leader) : leader_(leader) {}

    /// Every process that the rank has, `age` seconds after it began.
    void observe(double age, const std::vector<ProcessReading>& family);
    /// One of them, which the proxy is about to reap.
    void observe_zombie(const ProcessReading& zombie);
    void add_reaped(const Totals& totals);

    /// Whether a recent sample had this process.
    bool has_seen(pid_t pid) const { return threads_.contains(pid); }
    /// Fills in the figures that come from /proc. `usage.wall` must be set.
    void fill(RankUsage& usage, const KernelCounters& kept) const;

private:
    struct KnownThread {
        ThreadTimes times;
        std::uint64_t sample = 0;
    };
    struct Affinity {
        RangeSet cpus;
        double run = 0;
    };

    void account(const ThreadReading& thread);
    double cpu_wait(double wall) const;
    RangeSet working_cpus() const;

    pid_t leader_;
    std::uint64_t samples_ = 0;
    double sampled_age_ = 0;
    std::unordered_map<pid_t, KnownThread> threads_;
    std::vector<Affinity> affinities_;
    ThreadTimes of_leader_;  ///< read once more when it has ended, and so complete
    ThreadTimes of_others_;
    Totals reaped_;
    Totals totals_;
    double rss_ = 0;
    double max_rss_ = 0;
    std::size_t max_threads_ = 0;
    double blocked_ = 0;
    std::uint64_t blocked_samples_ = 0;
};

}  // namespace iolaus::insight
