// What a rank did while `iolaus why` watched it.
#pragma once

#include "proxy/insight/stack_sampler.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

/// A rank at the start or the end of the watch.
struct RankReading {
    RankUsage usage;
    std::vector<ProcessReading> family;
};

/// The report's figures, for the time between the readings.
RankUsage usage_between(const RankReading& before, const RankReading& after, const RankSamples& samples);

struct RankProgress {
    bool is_active = true;  ///< it communicated, computed or did I/O; or that cannot be ruled out
    bool is_stuck = false;  ///< in one call, all the time
    RankPosition position;
};

RankProgress progress_between(const RankReading& before, const RankReading& after, const RankSamples& samples);

}  // namespace iolaus::insight
