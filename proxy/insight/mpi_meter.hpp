// Turns samples of a rank's slot in the shared memory into its time in MPI.
#pragma once

#include <map>
#include <vector>

#include "proxy/preload/wait_shm.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

/// A thread that has called MPI, as of the last sample.
struct MpiThread {
    int id = 0;
    preload::MpiCall call = preload::MpiCall::none;
    preload::MpiCall last_failed_test = preload::MpiCall::none;
    // The counters of its preload::ThreadSlot.
    std::uint64_t advances = 0;
    std::uint64_t failed_tests = 0;
    std::uint64_t collectives = 0;
    std::uint64_t network_events = 0;

    std::uint64_t samples = 0;
    std::uint64_t samples_in_call = 0;
};

class MpiMeter {
public:
    explicit MpiMeter(const preload::RankSlot& slot) : slot_(slot) {}

    /// Charges the last `elapsed` seconds to the call that the rank is in now.
    void sample(double elapsed);

    /// False until the rank has begun MPI_Init through the preloaded library.
    bool is_measuring() const { return slot_.init_began != 0; }
    const preload::RankSlot& slot() const { return slot_; }
    const std::vector<MpiThread>& threads() const { return threads_; }
    /// The rank started at `started` and ran until `ended`, in seconds of CLOCK_MONOTONIC.
    void fill(RankUsage& usage, double started, double ended) const;

private:
    const preload::RankSlot& slot_;
    std::vector<MpiThread> threads_;
    std::map<preload::MpiCall, double> seconds_in_;
    double long_waits_ = 0;  ///< the time in calls that had not advanced since the sample before
};

}  // namespace iolaus::insight
