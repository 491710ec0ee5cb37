// The texts of --report and of gathered stacks.
#pragma once

#include <functional>

#include "launcher/insight/findings.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {

/// A line for each rank; for a large job, the spread and the outliers instead.
std::string report_text(const JobUsage& usage, const std::vector<Finding>& findings, int status, Bars bars);

/// Each distinct stack once, the rarest first. `host_names` gives the hosts of some ranks of a job.
std::string stacks_text(const StackGroups& groups,
                        const std::function<std::string(JobId, const RangeSet&)>& host_names);

}  // namespace iolaus::insight
