// What ranks did over time, as hosts send it to mpiexec for --report-html.
#pragma once

#include <string>
#include <vector>

#include "base/ranges.hpp"

namespace iolaus {

/// A rank that runs is in exactly one of these at a time.
enum class TimeUse : std::uint8_t {
    computing,
    in_mpi,
    waiting_for_cpu,
    waiting_for_disk,
    waiting_for_output,
    idle
};
constexpr std::size_t time_use_count = 6;

struct RankTimeline {
    /// The byte that stands for all of a column's time.
    static constexpr double whole = 255;

    RankId rank = 0;
    std::string shares;  ///< for each column, a byte for each TimeUse

    IOLAUS_FIELDS(rank, shares)
};

/// One job's ranks on one host. Its size does not grow with the length of the run.
struct HostTimeline {
    JobId job = 0;
    double age = 0;  ///< seconds from the start of the first column until this was sent, as clocks differ
    double column_seconds = 1;
    std::vector<RankTimeline> ranks;

    bool is_valid() const { return age >= 0 && age < 1e9 && column_seconds > 1e-3 && column_seconds < 1e9; }
    IOLAUS_FIELDS(job, age, column_seconds, ranks)
};

}  // namespace iolaus
