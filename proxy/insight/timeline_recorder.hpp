// Measures a job's ranks on this host once for each column of the timeline, for --report-html.
#pragma once

#include "proxy/insight/timeline_columns.hpp"
#include "proxy/local_job.hpp"

namespace iolaus::insight {

class TimelineRecorder {
public:
    /// Returns the figures of the job's ranks since their start, in their order.
    using Measure = std::function<std::vector<RankUsage>()>;

    /// Make it before the first rank starts.
    TimelineRecorder(EventLoop& loop, const LocalJob& job, Measure measure);

    /// Measures for the last time, and returns the result.
    HostTimeline finish();

private:
    void record();

    const LocalJob& job_;
    Measure measure_;
    Clock::time_point began_ = Clock::now();
    TimelineColumns columns_;
    Timer timer_;
};

}  // namespace iolaus::insight
