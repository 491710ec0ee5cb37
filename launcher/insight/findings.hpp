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

/// Returns none for a healthy job. The most serious kinds come first.
std::vector<Finding> find_problems(const JobUsage& usage);

}  // namespace iolaus::insight
