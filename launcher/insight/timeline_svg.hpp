// Draws ranks against time. The picture has a bounded size, since the ranks of a large job share rows.
#pragma once

#include "launcher/insight/findings.hpp"
#include "launcher/insight/job_timeline.hpp"

namespace iolaus::insight {

/// Returns HTML: a legend, an svg element and a caption. In a large job, a few of the ranks that `findings`
/// name get rows of their own.
std::string timeline_figure(const JobUsage& usage, const std::vector<Finding>& findings,
                            const JobTimeline& timeline);

}  // namespace iolaus::insight
