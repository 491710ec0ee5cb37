// The ways to start proxies that then connect back over TCP. Each throws Error where it cannot begin.
#pragma once

#include "tree/start/connect_back_server.hpp"

namespace iolaus::start {

using PbsFallback = std::function<void(const std::string& reason)>;

void start_by_srun(StarterState& state, ConnectBackServer& server);
/// Through the TM API, else pbs_tmrsh. Where neither works, it cancels `server` and tells `fall_back` why.
void start_by_pbs(StarterState& state, ConnectBackServer& server, const PbsFallback& fall_back);
void start_by_blaunch(StarterState& state, ConnectBackServer& server);
/// Prints the commands for somebody else to run.
void start_by_hand(StarterState& state, ConnectBackServer& server);

/// The proxy's command line for a helper that may pass on no environment.
Words self_contained_command(ConnectBackServer& server, HostId host);

}  // namespace iolaus::start
