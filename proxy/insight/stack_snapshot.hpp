// The stacks of this host's ranks at one moment.
#pragma once

#include "proxy/insight/traced_ranks.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

/// A process of a rank, one of whose threads waits in the handler of proxy/preload/crash_handler.cpp.
struct CrashedProcess {
    TracedRank owner;
    pid_t pid = 0;
    int signal = 0;
};

/// Stops the ranks together, unwinds them and lets them go on. It blocks, and does not throw:
/// a rank whose stack cannot be had gets the reason instead.
StackGroups snapshot_stacks(const std::vector<TracedRank>& ranks);

/// The same for the threads that crashed.
StackGroups snapshot_crashes(const std::vector<CrashedProcess>& crashes);

/// Gives each of the ranks the reason in place of a stack.
void add_failure(StackGroups& groups, const std::vector<TracedRank>& ranks, std::string_view reason);

}  // namespace iolaus::insight
