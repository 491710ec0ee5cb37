// The findings on ranks that wait for each other.
#pragma once

#include "launcher/insight/rank_statistics.hpp"

namespace iolaus::insight {

/// Names the ranks that the others wait for. It goes by RankUsage::mpi where that is known, and otherwise by
/// CPU and wall time. Waiting for a CPU is not work, so the result is the same on a busy host.
std::optional<Finding> find_imbalance(const JobUsage& usage, const Ranks& ranks);

/// Names the ranks that spent most of their time polling for a message, and could sleep.
std::optional<Finding> find_polling(const JobUsage& usage, const Ranks& ranks);

}  // namespace iolaus::insight
