// The answer to `iolaus why`: the report, for the few seconds in which the hosts watched their ranks.
#pragma once

#include "launcher/insight/findings.hpp"

namespace iolaus::insight {

/// How long mpiexec waits for its hosts before it replies with what it has.
constexpr std::chrono::seconds profile_timeout = longest_profile + std::chrono::seconds(10);

using HostProfiles = std::map<HostId, HostProfile>;

/// Moves the figures out of the profiles.
std::map<HostId, HostUsage> take_profiled_usage(HostProfiles& profiles);

/// `usage` has the figures of the profiles. This sets its time to that of the watch, and adds any hang.
std::vector<Finding> diagnose_watch(JobUsage& usage, const HostProfiles& profiles,
                                    const std::vector<Host>& hosts);

std::string why_text(const JobUsage& usage, const std::vector<Finding>& findings);

}  // namespace iolaus::insight
