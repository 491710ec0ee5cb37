// The text of --report.
#pragma once

#include "launcher/insight/findings.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {

/// A line for each rank; for a large job, the spread and the outliers instead.
std::string report_text(const JobUsage& usage, const std::vector<Finding>& findings, int status, Bars bars);

}  // namespace iolaus::insight
