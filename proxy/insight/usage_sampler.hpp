// Measures the ranks of this host: when asked, when they end and, for a report, as they run.
#pragma once

#include <list>
#include <unordered_map>

#include "proxy/insight/rank_meter.hpp"
#include "proxy/service.hpp"

namespace iolaus::insight {

class UsageSampler {
public:
    explicit UsageSampler(ProxyCore& core);

    /// From now on, samples within a fixed share of one core, however many ranks and threads there are.
    void sample_continually();
    void sample_all();
    void before_reaping(pid_t pid);
    RankUsage usage_of(const LocalRank& rank);
    void forget(const LocalJob& job);
    /// Samples each of the job's ranks, and returns its processes.
    std::vector<std::vector<ProcessReading>> read_families(const LocalJob& job);

private:
    struct SampledRank {
        const LocalRank& rank;
        RankMeter meter;
        std::vector<pid_t> roots;  ///< our children that belong to it: itself, and its orphans
        Metric wall;  ///< set at its exit
    };

    void follow_new_ranks();
    void sample_some();
    static std::vector<ProcessReading> sample(SampledRank& sampled);
    void adopt_orphans();
    SampledRank* owner_of(pid_t child);
    void credit_reaped();

    ProxyCore& core_;
    KernelCounters kept_ = KernelCounters::detect();
    std::list<SampledRank> sampled_ranks_;  ///< the next to be sampled comes first
    std::unordered_map<const LocalRank*, SampledRank*> by_rank_;
    std::unordered_map<pid_t, SampledRank*> by_child_;  ///< null for a child that is no rank's, such as ssh
    Duration shortest_pause_{};
    Timer timer_;
    SampledRank* being_reaped_ = nullptr;
    Totals before_reaping_;
};

}  // namespace iolaus::insight
