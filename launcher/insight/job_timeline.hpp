// The timelines of all hosts, put on mpiexec's clock.
#pragma once

#include <array>
#include <span>

#include "tree/insight_messages.hpp"

namespace iolaus::insight {

/// For each TimeUse, its share of some time. What is missing from 1 is time in which the ranks did not run.
using TimeShares = std::array<double, time_use_count>;

class JobTimeline {
public:
    /// It arrived `now` seconds after mpiexec began.
    void add(HostTimeline timeline, double now);

    /// Divides the first `seconds` of the launch into `columns`, and returns the mean of the ranks for each.
    std::vector<TimeShares> mean_of(std::span<const RankUsage> ranks, double seconds,
                                    std::size_t columns) const;

private:
    struct Series {
        double start = 0;
        double column_seconds = 0;
        std::string shares;
    };

    std::map<std::pair<JobId, RankId>, Series> series_;
};

}  // namespace iolaus::insight
