#include "proxy/insight/timeline_columns.hpp"

#include <algorithm>

#include "base/rounding.hpp"

namespace iolaus::insight {

/// Returns shares of the wall time. The figures overlap, as when a rank that polls in MPI waits for a CPU, so
/// each use gets only what those before it have left.
TimelineColumns::Column TimelineColumns::divide(const Times& gained) {
    Column shares{};
    double left = 1;
    const auto give = [&](TimeUse use, double share) {
        share = std::clamp(share, 0.0, left);
        shares[static_cast<std::size_t>(use)] = static_cast<float>(share);
        left -= share;
    };
    // CPU times are summed over threads, and so may exceed the wall time.
    const double runnable = gained.cpu + gained.queued;
    give(TimeUse::waiting_for_cpu, gained.queued / std::max(gained.wall, runnable));
    const double with_cpu = runnable > 0 ? gained.cpu / runnable : 1;
    const double napping = std::min(gained.napped, gained.mpi);
    const double polling = std::min(gained.mpi - napping, runnable);
    give(TimeUse::in_mpi, (gained.mpi - polling * (1 - with_cpu)) / gained.wall);
    give(TimeUse::computing, (runnable - polling) * with_cpu / gained.wall);
    give(TimeUse::waiting_for_disk, gained.blocked / gained.wall);
    give(TimeUse::waiting_for_output, gained.paused / gained.wall);
    give(TimeUse::idle, left);
    return shares;
}

void TimelineColumns::observe(std::size_t index, double start, const RankUsage& usage) {
    Rank& rank = ranks_[index];
    const Times now{.wall = usage.wall.value_or(0),
                    .cpu = usage.cpu.value_or(0),
                    .queued = usage.cpu_wait.value_or(0),
                    .mpi = usage.mpi.value_or(0) + usage.mpi_detail.init_and_finalize,
                    .napped = usage.mpi_detail.napped,
                    .blocked = std::max(usage.blocked.value_or(0), usage.disk_wait.value_or(0)),
                    .paused = usage.paused.value_or(0)};
    if (now.wall <= rank.counted.wall) return;
    const double from = start + rank.counted.wall;
    const double to = start + now.wall;
    Times gained;
    for (const auto time : {&Times::wall, &Times::cpu, &Times::queued, &Times::mpi, &Times::napped,
                            &Times::blocked, &Times::paused}) {
        gained.*time = std::max(0.0, now.*time - rank.counted.*time);  // an estimate can fall
        rank.counted.*time += gained.*time;
    }
    const Column shares = divide(gained);

    while (to >= column_seconds_ * most_columns) merge_columns();
    rank.columns.resize(static_cast<std::size_t>(to / column_seconds_) + 1);
    for (auto column = static_cast<std::size_t>(from / column_seconds_); column < rank.columns.size();
         ++column) {
        const double left_edge = static_cast<double>(column) * column_seconds_;
        const auto overlap =
            static_cast<float>(std::min(to, left_edge + column_seconds_) - std::max(from, left_edge));
        for (std::size_t use = 0; use < time_use_count; ++use)
            rank.columns[column][use] += shares[use] * overlap;
    }
}

void TimelineColumns::merge_columns() {
    column_seconds_ *= 2;
    for (Rank& rank : ranks_) {
        std::vector<Column> merged((rank.columns.size() + 1) / 2);
        for (std::size_t column = 0; column < rank.columns.size(); ++column) {
            for (std::size_t use = 0; use < time_use_count; ++use)
                merged[column / 2][use] += rank.columns[column][use];
        }
        rank.columns = std::move(merged);
    }
}

std::string TimelineColumns::shares_of(std::size_t index) const {
    std::string bytes;
    for (const Column& column : ranks_[index].columns) {
        for (const float seconds : column)
            bytes += static_cast<char>(
                nearest_whole(std::clamp(seconds / column_seconds_, 0.0, 1.0) * RankTimeline::whole));
    }
    return bytes;
}

}  // namespace iolaus::insight
