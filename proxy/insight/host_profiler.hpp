// Watches this host's ranks for a few seconds, for `iolaus why`. The job needs no option for that.
#pragma once

#include <random>

#include "base/worker.hpp"
#include "proxy/insight/cgroup_events.hpp"
#include "proxy/insight/rank_profile.hpp"

namespace iolaus::insight {

class HostProfiler {
public:
    struct Callbacks {
        std::function<HostUsage()> measure;  ///< every rank's figures since its start
        std::function<void(const HostProfile&)> send;
    };

    /// `tracer` runs all that uses ptrace, since a thread can have only one tracer.
    HostProfiler(EventLoop& loop, Worker& tracer, Callbacks callbacks);

    /// Requests that arrive during a watch share it.
    void ask(std::uint32_t request);

private:
    void take_sample();
    void sampled(Duration stopped_for);
    void finish();

    Worker& tracer_;
    Callbacks callbacks_;
    std::vector<std::uint32_t> requests_;
    Clock::time_point began_;
    std::vector<RankReading> before_;
    std::optional<CpuThrottle> throttle_;
    std::shared_ptr<StackSampler> sampler_;  ///< the tracer's thread owns it too, and may outlive us
    std::minstd_rand random_;
    Timer timer_;
};

}  // namespace iolaus::insight
