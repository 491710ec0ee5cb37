// The ways to send for proxies that then call back. Each throws Error where it cannot begin.
#pragma once

#include "tree/start/connect_back_server.hpp"

namespace iolaus::start {

void start_by_srun(StarterState& state, ConnectBackServer& server);
/// Through the TM API, else pbs_tmrsh. Where neither works, it cancels `server` and calls `fall_back`.
void start_by_pbs(StarterState& state, ConnectBackServer& server, const Callback& fall_back);
void start_by_blaunch(StarterState& state, ConnectBackServer& server);
/// Prints the commands for somebody else to run.
void start_by_hand(StarterState& state, ConnectBackServer& server);

/// The proxy's command line for a helper that may pass on no environment.
Words self_contained_command(ConnectBackServer& server, HostId host);

/// One srun for all `hosts`, across the components of a heterogeneous job.
Words srun_command(const StarterSettings& settings, const std::vector<std::string>& hosts, const Words& proxy,
                   const Environment& environment);
/// Without the variables that would shrink, bind or divert the step.
Environment srun_environment(const Environment& ours);

}  // namespace iolaus::start
