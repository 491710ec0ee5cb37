// What slowed a job, in plain words, with the evidence and a remedy.
#pragma once

#include "launcher/insight/job_usage.hpp"

namespace iolaus::insight {

struct Finding {
    std::string_view kind;
    JobId job = 0;
    RangeSet ranks;
    std::string message;
};

/// None for a healthy job. The gravest kinds come first.
std::vector<Finding> find_problems(const JobUsage& usage);

}  // namespace iolaus::insight
