// Telling ranks, under -disable-auto-cleanup, that one of them has died.
#pragma once

#include "proxy/local_job.hpp"

namespace iolaus {

/// Sends SIGUSR1 to the running ranks and to the programs that their scripts run, but only to
/// processes that catch or block it: the others would die of it.
void notify_survivors(const LocalJob& job, RankId dead);

}  // namespace iolaus
