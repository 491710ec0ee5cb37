// Samples the stacks of this host's ranks again and again, to tell time in MPI from work.
#pragma once

#include "base/event_loop.hpp"
#include "proxy/insight/call_tracker.hpp"
#include "proxy/insight/mpi_frames.hpp"
#include "proxy/insight/traced_ranks.hpp"

namespace iolaus::insight {

struct SampledThread {
    pid_t id = 0;
    CallTracker tracker{id};
    std::uint64_t samples = 0;
    std::uint64_t in_tests = 0;
    std::uint64_t in_other_calls = 0;
    std::optional<preload::MpiCall> last_call;
};

/// The counts are of samples. A rank is in a call if any of its threads is.
struct RankSamples {
    std::uint64_t stacks = 0;
    std::map<std::optional<preload::MpiCall>, std::uint64_t> in_call;
    std::uint64_t in_same_call = 0;  ///< as in the sample before
    std::uint64_t asleep_in_call = 0;
    std::uint64_t states = 0;  ///< of all its processes, which are read less often than the stacks
    std::uint64_t blocked = 0;

    std::map<pid_t, std::vector<SampledThread>> threads;  ///< by process
    bool is_python = false;
    std::string obstacle;  ///< why a stack could not be read
};

/// It blocks, so use it on a worker thread.
class StackSampler {
public:
    struct Rank {
        pid_t pid = 0;  ///< 0 for one that does not run
        bool uses_mpi = false;  ///< ranks without MPI are never stopped
    };

    explicit StackSampler(std::vector<Rank> ranks) : ranks_(std::move(ranks)), samples_(ranks_.size()) {}

    /// Takes one sample of every rank, and does not throw. Returns how long the ranks were stopped.
    Duration sample();
    std::uint64_t rounds() const { return rounds_; }
    const RankSamples& samples_of(std::size_t index) const { return samples_[index]; }

private:
    struct ThreadStack {
        char state = '?';
        std::optional<Backtrace> backtrace;
    };
    using ThreadStacks = std::map<pid_t, ThreadStack>;

    void choose_threads();
    void sample_states();
    void unwind_all(ThreadStacks& stacks);
    void count(RankSamples& rank, const ThreadStacks& stacks);

    std::vector<Rank> ranks_;
    std::vector<RankSamples> samples_;
    std::optional<Unwinder> unwinder_;
    std::uint64_t rounds_ = 0;
};

}  // namespace iolaus::insight
