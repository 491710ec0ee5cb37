// A host's part in --hang-timeout for one job: it checks the ranks, and reports when they make no progress.
#pragma once

#include "proxy/insight/activity_meter.hpp"
#include "proxy/insight/mpi_sampler.hpp"
#include "proxy/insight/stall_detector.hpp"
#include "proxy/local_job.hpp"

namespace iolaus::insight {

Position position_in(preload::CallGroup group);

class HangWatch {
public:
    struct Callbacks {
        /// Reads each rank's processes and its output; the rest is filled in here.
        std::function<std::vector<ActivityReading>()> read;
        std::function<void(const HangMessage&)> send;
    };

    /// `sampler` is null if the ranks have no shared memory.
    HangWatch(EventLoop& loop, const std::deque<LocalRank>& ranks, MpiSampler* sampler, Duration timeout,
              Callbacks callbacks);

    /// The answer follows the next check, so that it is not out of date.
    void ask(const AskPositions& request) { request_ = request.request; }

private:
    struct WatchedRank {
        ActivityMeter meter;
        Activity activity = Activity::active;
        bool has_exited = false;
    };

    void check();
    void observe_ranks(double elapsed);
    const MpiMeter* mpi_meter(const LocalRank& rank) const;
    RankPosition position_of(const LocalRank& rank) const;

    const std::deque<LocalRank>& ranks_;
    MpiSampler* sampler_;
    Callbacks callbacks_;
    std::vector<WatchedRank> watched_;
    StallDetector detector_;
    HostProgress reported_ = HostProgress::active;
    std::optional<std::uint32_t> request_;
    Clock::time_point checked_at_ = Clock::now();
    Timer timer_;
};

}  // namespace iolaus::insight
