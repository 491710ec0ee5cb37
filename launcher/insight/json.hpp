// Figures for programs to read; docs/troubleshooting.md lists the fields. What is unknown is null.
#pragma once

#include "launcher/insight/findings.hpp"
#include "launcher/insight/job_origin.hpp"

namespace iolaus::insight {

std::string report_json(const JobUsage& usage, const std::vector<Finding>& findings, int status,
                        const JobOrigin& origin = {});
/// The same for `iolaus why`, whose job has no status yet.
std::string why_json(const JobUsage& usage, const std::vector<Finding>& findings);
std::string running_jobs_json(const std::vector<JobUsage>& jobs);

}  // namespace iolaus::insight
