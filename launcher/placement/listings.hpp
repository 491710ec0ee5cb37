// The listings of placement that users can ask for.
#pragma once

#include "launcher/placement/core_chart.hpp"
#include "launcher/placement/job_summary.hpp"

namespace iolaus::placement {

/// For --dry-run and --display-map.
std::string draw_job_map(const JobSummary& summary, const RankLayout& layout, const std::vector<Host>& hosts,
                         const ChartStyle& style);

/// For HYDRA_TOPO_DEBUG: "process 1 binding: 0011".
std::string list_masks(const PlacementReport& report);

/// For -report-bindings.
std::string list_bindings(const PlacementReport& report, const JobPlan& plan, const std::string& host);

}  // namespace iolaus::placement
