// Whether every thread on a host can have a CPU.
#pragma once

#include "proxy/placement/binding.hpp"
#include "proxy/placement/threads.hpp"
#include "tree/placement_messages.hpp"

namespace iolaus::placement {

/// The CPUs and threads of one rank.
struct Load {
    RangeSet cpus;  ///< empty: unbound
    Threads threads;
};

struct CpuRequest {
    std::vector<Load> ranks;
    std::vector<Load> earlier;  ///< the ranks of earlier jobs that still run
    Sharing sharing = Sharing::any;
};

struct CpuCapacity {
    RangeSet cpus;
    std::optional<double> quota;
};

struct Oversubscription {
    enum class Limit : std::uint8_t { cpus, quota, binding, overlap };
    Limit limit = Limit::cpus;
    double capacity = 0;
    RangeSet cpus;  ///< the CPUs concerned, for a binding or an overlap
    std::map<Threads, std::size_t> ranks;  ///< how many ranks have each thread count
    std::size_t earlier_ranks = 0;
    std::uint64_t earlier_threads = 0;
};

std::optional<Oversubscription> find_oversubscription(const CpuRequest& cpu_request,
                                                      const CpuCapacity& capacity);

/// Returns the CPUs that have more threads than they can run, however the kernel places them.
RangeSet overloaded_cpus(const CpuRequest& cpu_request, const RangeSet& usable);

struct MessageContext {
    std::string mask_source;  ///< what restricts the job to some of the host's CPUs, if anything does
    std::string ranks_option;  ///< "-n" or "-ppn"; empty for a spawned job
};

Shortage describe(const Oversubscription& oversubscription, const MessageContext& context);

/// "16 ranks x 4 threads (OMP_NUM_THREADS) + 1 rank".
std::string describe_ranks(const std::map<Threads, std::size_t>& ranks);

}  // namespace iolaus::placement
