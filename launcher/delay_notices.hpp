// Says what mpiexec is waiting for, when a start or an ending drags.
#pragma once

#include "launcher/job_tracker.hpp"
#include "launcher/service.hpp"

namespace iolaus {

class DelayNotices {
public:
    DelayNotices(LauncherCore& core, const JobTracker& tracker);

    void hosts_are_joining();
    /// Hosts report at about the same moment; their reports become one line.
    void add(const report::StillWaiting& waiting);

private:
    void name_awaited_hosts();
    void name_awaited_processes();

    LauncherCore& core_;
    const JobTracker& tracker_;
    RangeSet slow_ranks_;
    RangeSet held_ranks_;
    std::vector<std::string> holders_;  ///< the first few
    std::size_t holder_count_ = 0;
    Timer slow_start_timer_;
    Timer report_timer_;
};

}  // namespace iolaus
