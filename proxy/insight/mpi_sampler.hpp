// Samples where a job's ranks on this host are in MPI, from the memory that they share with the proxy.
#pragma once

#include <random>

#include "base/event_loop.hpp"
#include "proxy/insight/mpi_meter.hpp"

namespace iolaus::insight {

class MpiSampler {
public:
    /// It takes no sample until start(). The pause between samples never exceeds `longest_pause`.
    MpiSampler(EventLoop& loop, preload::WaitShm& shm, std::size_t ranks, Duration longest_pause);

    /// Samples quickly at first, and then ever more slowly, since each sample can take a CPU from a rank.
    /// Calling it again makes the next seconds more exact, for someone who is watching.
    void start();
    void stop() { timer_.stop(); }
    void sample();
    /// The rank is sampled no more, as it may have died inside a call.
    void rank_exited(std::size_t local_index);

    const MpiMeter& meter(std::size_t local_index) const { return ranks_[local_index].meter; }
    void fill(std::size_t local_index, Clock::time_point started_at, RankUsage& usage) const;

private:
    struct MeteredRank {
        MpiMeter meter;
        std::optional<Clock::time_point> exited_at;
    };

    void schedule();

    std::vector<MeteredRank> ranks_;
    Duration longest_pause_;
    Clock::time_point started_at_;
    Clock::time_point sampled_at_ = Clock::now();
    std::minstd_rand random_;
    Timer timer_;
};

}  // namespace iolaus::insight
