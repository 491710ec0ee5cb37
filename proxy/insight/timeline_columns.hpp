// Divides each rank's time among its uses, in columns of equal length. When the columns run out, neighbours are
// merged, so that a day takes no more memory than a minute.
#pragma once

#include <array>

#include "tree/insight_messages.hpp"

namespace iolaus::insight {

class TimelineColumns {
public:
    static constexpr std::size_t most_columns = 192;

    explicit TimelineColumns(std::size_t ranks) : ranks_(ranks) {}

    /// Takes the figures since its start of the rank at `index`, which started `start` seconds into the
    /// timeline. What they have gained since the last call is spread evenly over the time in between.
    void observe(std::size_t index, double start, const RankUsage& usage);

    double column_seconds() const { return column_seconds_; }
    /// As RankTimeline holds them.
    std::string shares_of(std::size_t index) const;

private:
    /// Seconds since the rank started.
    struct Times {
        double wall = 0;
        double cpu = 0;
        double queued = 0;
        double mpi = 0;
        double napped = 0;
        double blocked = 0;
        double paused = 0;
    };
    using Column = std::array<float, time_use_count>;  ///< seconds
    struct Rank {
        Times counted;
        std::vector<Column> columns;
    };

    static Column divide(const Times& gained);
    void merge_columns();

    std::vector<Rank> ranks_;
    double column_seconds_ = 0.05;
};

}  // namespace iolaus::insight
