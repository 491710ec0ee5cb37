// The stacks of this host's ranks at one moment.
#pragma once

#include <sys/types.h>

#include "tree/insight_messages.hpp"

namespace iolaus::insight {

struct TracedRank {
    JobId job = 0;
    RankId rank = 0;
    pid_t pid = 0;
};

/// Stops the ranks together, unwinds them and lets them go on. It blocks, and does not throw:
/// a rank whose stack cannot be had gets the reason instead.
StackGroups snapshot_stacks(const std::vector<TracedRank>& ranks);

/// Gives each of the ranks the reason in place of a stack.
void add_failure(StackGroups& groups, const std::vector<TracedRank>& ranks, std::string_view reason);

}  // namespace iolaus::insight
