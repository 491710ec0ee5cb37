// A host's cores as rows of cells, with a box round the cores of each rank:
//     package 0  cores 0-7   [0====][1====] .   .   .   .
#pragma once

#include "tree/placement_messages.hpp"

namespace iolaus::placement {

struct ChartStyle {
    std::size_t columns = 100;
    bool colour = false;
};

/// The job's numbers for some of a host's `ranks`, as in "0-3,8".
std::string job_ranks(const RangeSet& local_ranks, const std::vector<RankId>& ranks);

std::string draw_cores(const std::vector<MapSection>& sections, const std::vector<RankId>& ranks,
                       const ChartStyle& style);

/// One line that explains the marks for these uses.
std::string draw_legend(const std::vector<CoreUse>& uses, const ChartStyle& style);

std::string emphasise(const std::string& text, const ChartStyle& style);

}  // namespace iolaus::placement
