#include "proxy/rank_sessions.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/files.hpp"
#include "proxy/gpu_lists.hpp"

namespace iolaus {

bool wants_rank_sessions(const LocalJob& job, const Environment& login) {
    const auto& settings = job.plan.settings;
    if (job.ranks.size() < 2) return false;
    // sched_yield and a low priority give way only to processes of the same session.
    if (job.oversubscribed || settings.wait == WaitMode::yield || settings.wait == WaitMode::sleep)
        return false;
    if (settings.nice != 0) return false;
    // PBS, for one, accounts for a job and kills it by its session.
    const auto is_batch = [](const LocalApp& app) { return is_in_batch_job(app.environment); };
    if (is_in_batch_job(login) || std::any_of(job.apps.begin(), job.apps.end(), is_batch)) return false;
    return read_file("/proc/sys/kernel/sched_autogroup_enabled") == "1\n" &&
           getpriority(PRIO_PROCESS, 0) == 0 && sched_getscheduler(0) == SCHED_OTHER;
}

}  // namespace iolaus
