// What iolaus ps and iolaus top show of a job.
#pragma once

#include <sys/types.h>

#include "launcher/insight/job_usage.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {

/// To stdout. Throws Error.
void print(std::string_view text);

/// Another user's job is shown with that user's name.
std::string ps_view(const JobUsage& job, uid_t owner);

enum class TopOrder { rank, cpu, cpu_wait, memory };

/// Three lines of heading, then one for each rank. Rates are those since `before`,
/// or since each rank began where `before` lacks it.
std::string top_view(const JobUsage& now, const JobUsage& before, TopOrder order, Bars bars);
constexpr std::size_t top_heading_lines = 3;

}  // namespace iolaus::insight
