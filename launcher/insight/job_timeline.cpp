#include "launcher/insight/job_timeline.hpp"

#include <algorithm>

namespace iolaus::insight {

void JobTimeline::add(HostTimeline timeline, double now) {
    for (RankTimeline& rank : timeline.ranks) {
        series_[{timeline.job, rank.rank}] = {.start = std::max(0.0, now - timeline.age),
                                              .column_seconds = timeline.column_seconds,
                                              .shares = std::move(rank.shares)};
    }
}

std::vector<TimeShares> JobTimeline::mean_of(std::span<const RankUsage> ranks, double seconds,
                                             std::size_t columns) const {
    std::vector<TimeShares> means(columns);
    const double width = seconds / static_cast<double>(columns);
    for (const RankUsage& rank : ranks) {
        const auto found = series_.find({rank.job, rank.rank});
        if (found == series_.end()) continue;
        const Series& series = found->second;
        for (std::size_t source = 0; source < series.shares.size() / time_use_count; ++source) {
            // Both are measured in columns of the result.
            const double from = (series.start + static_cast<double>(source) * series.column_seconds) / width;
            const double to = from + series.column_seconds / width;
            for (auto column = static_cast<std::size_t>(from);
                 column < columns && static_cast<double>(column) < to; ++column) {
                const double overlap =
                    std::min(to, static_cast<double>(column + 1)) - std::max(from, static_cast<double>(column));
                const double weight = overlap / RankTimeline::whole / static_cast<double>(ranks.size());
                for (std::size_t use = 0; use < time_use_count; ++use)
                    means[column][use] +=
                        weight * static_cast<unsigned char>(series.shares[source * time_use_count + use]);
            }
        }
    }
    return means;
}

}  // namespace iolaus::insight
