// Figures for programs to read; docs/troubleshooting.md lists the fields. What is unknown is null.
#pragma once

#include "launcher/insight/findings.hpp"

namespace iolaus::insight {

std::string report_json(const JobUsage& usage, const std::vector<Finding>& findings, int status);
std::string running_jobs_json(const std::vector<JobUsage>& jobs);

}  // namespace iolaus::insight
