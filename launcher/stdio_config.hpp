// What mpiexec's standard streams are, and so how ranks get theirs.
#pragma once

#include "tree/link_messages.hpp"

namespace iolaus {

/// If a standard stream is closed, the next descriptor that we open would take its number. This fills each with
/// a placeholder that is at end of file, and refuses writes just as the closed one would.
void occupy_closed_streams();

StdinRoute route_of_stdin(const JobPlan& plan);
/// Call it once the plan has its route of stdin.
StdioConfig inspect_stdio(const JobPlan& plan, SignalSet ignored_signals);

/// The hosts that run a rank which reads stdin.
RangeSet hosts_reading_stdin(const JobPlan& plan);

}  // namespace iolaus
