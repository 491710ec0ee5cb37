#include "proxy/insight/timeline_recorder.hpp"

#include <algorithm>

namespace iolaus::insight {
namespace {

using FractionalSeconds = std::chrono::duration<double>;

/// With many ranks or threads, the first columns are measured less often, to stay within 1% of a core.
constexpr double rest_per_measuring_time = 100;

}  // namespace

TimelineRecorder::TimelineRecorder(EventLoop& loop, const LocalJob& job, Measure measure)
    : job_(job), measure_(std::move(measure)), columns_(job.ranks.size()), timer_(loop, [this] { record(); }) {
    timer_.start(std::chrono::ceil<Duration>(FractionalSeconds(columns_.column_seconds())));
}

void TimelineRecorder::record() {
    const double cpu_before = OwnUsage::of_this_process().cpu.value_or(0);
    const std::vector<RankUsage> usage = measure_();
    for (const LocalRank& rank : job_.ranks) {
        if (rank.pid == 0) continue;
        const double start = std::max(0.0, FractionalSeconds(rank.started_at - began_).count());
        columns_.observe(rank.local_index, start, usage[rank.local_index]);
    }
    const double cost = OwnUsage::of_this_process().cpu.value_or(0) - cpu_before;
    const double pause = std::max(columns_.column_seconds(), cost * rest_per_measuring_time);
    timer_.start(std::chrono::ceil<Duration>(FractionalSeconds(pause)));
}

HostTimeline TimelineRecorder::finish() {
    record();
    timer_.stop();
    HostTimeline timeline{.job = job_.plan.id,
                          .age = FractionalSeconds(Clock::now() - began_).count(),
                          .column_seconds = columns_.column_seconds()};
    for (const LocalRank& rank : job_.ranks)
        timeline.ranks.push_back({.rank = rank.id, .shares = columns_.shares_of(rank.local_index)});
    return timeline;
}

}  // namespace iolaus::insight
