// Why ranks of one host had to wait for a CPU.
#pragma once

#include <string>
#include <vector>

#include "launcher/insight/job_usage.hpp"

namespace iolaus::insight {

class CpuContention {
public:
    enum class Cause { other_ranks, own_threads, other_programs };

    /// `host_cpus` are all that these ranks could have been given.
    CpuContention(const std::vector<const RankUsage*>& ranks, const RangeSet& host_cpus);

    Cause cause_for(const RankUsage& rank) const;
    /// The cause in words, and its remedy.
    std::string explain(Cause cause, const std::vector<const RankUsage*>& ranks,
                        const OptionsInUse& options) const;

private:
    struct Cpu {
        double demand = 0;  ///< 1 for a thread that is always runnable
        double largest_part = 0;  ///< the largest demand of any one rank
    };

    std::map<std::uint32_t, Cpu> cpus_;
    double demand_ = 0;
    std::size_t host_cpus_;
};

}  // namespace iolaus::insight
