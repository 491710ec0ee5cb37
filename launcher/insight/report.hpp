// The text of --report.
#pragma once

#include "launcher/insight/findings.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {

/// A line for each rank or, for a large job, the spread and the outliers; then the time in MPI.
std::string figures_text(const JobUsage& usage, Bars bars);
std::string findings_text(const std::vector<Finding>& findings);
std::string report_text(const JobUsage& usage, const std::vector<Finding>& findings, int status, Bars bars);

}  // namespace iolaus::insight
