// The page of --report-html. It has no script, and refers to no other file.
#pragma once

#include "launcher/insight/findings.hpp"
#include "launcher/insight/job_origin.hpp"
#include "launcher/insight/job_timeline.hpp"

namespace iolaus::insight {

std::string report_page(const JobUsage& usage, const std::vector<Finding>& findings, int status,
                        const JobOrigin& origin, const JobTimeline& timeline);

}  // namespace iolaus::insight
