// Whether each rank leads a session of its own.
//
// With kernel.sched_autogroup_enabled, Linux divides CPU time among sessions first. Ranks in one session would
// together get the share of one process on a busy host, and every rank waits for the slowest.
#pragma once

#include "proxy/local_job.hpp"

namespace iolaus {

/// `login` is the proxy's own environment. The job has passed its checks.
bool wants_rank_sessions(const LocalJob& job, const Environment& login);

}  // namespace iolaus
