// Watches the MPI calls of one job's ranks on this host, if they have the preloaded library: for their time in
// MPI, and for --hang-timeout.
#pragma once

#include "proxy/host_job.hpp"
#include "proxy/insight/hang_watch.hpp"
#include "proxy/insight/usage_sampler.hpp"

namespace iolaus::insight {

class JobMpiWatch {
public:
    JobMpiWatch(EventLoop& loop, HostJob& job) : loop_(loop), job_(job) {}

    /// All ranks have started. `usage_sampler` is called only under --hang-timeout.
    void start(const std::function<UsageSampler&()>& usage_sampler);
    /// A rank has begun MPI_Init, or someone is looking at the figures.
    void sample_quickly();
    void exited(const LocalRank& rank);
    void reaped();
    void receive(const Envelope& envelope);

    /// Adds the figures for MPI.
    void fill(const LocalRank& rank, RankUsage& usage);

private:
    /// Null in a job without the library.
    MpiSampler* sampler();
    std::vector<ActivityReading> read_ranks(UsageSampler& usage_sampler);

    EventLoop& loop_;
    HostJob& job_;
    bool is_reaped_ = false;
    std::optional<MpiSampler> sampler_;
    std::optional<HangWatch> hang_watch_;
};

}  // namespace iolaus::insight
