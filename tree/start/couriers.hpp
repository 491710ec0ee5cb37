// The ways to send for proxies that then call back. Each throws Error where it cannot begin.
#pragma once

#include "tree/start/roll_call.hpp"

namespace iolaus::start {

void send_by_srun(Site& site, RollCall& roll);
/// Through the TM API, else pbs_tmrsh. Where neither works, it cancels `roll` and calls `fall_back`.
void send_by_pbs(Site& site, RollCall& roll, const Callback& fall_back);
void send_by_blaunch(Site& site, RollCall& roll);
/// Prints the commands for somebody else to run.
void send_by_hand(Site& site, RollCall& roll);

/// The proxy's command line for a helper that may pass on no environment.
Words self_contained_command(RollCall& roll, HostId host);

/// One srun for all `hosts`, across the components of a heterogeneous job.
Words srun_command(const StarterSettings& settings, const std::vector<std::string>& hosts, const Words& proxy,
                   const Environment& environment);
/// Without the variables that would shrink, bind or divert the step.
Environment srun_environment(const Environment& ours);

}  // namespace iolaus::start
