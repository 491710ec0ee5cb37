// Says what mpiexec is waiting for, when an ending is slow.
#pragma once

#include "launcher/service.hpp"
#include "tree/tree_messages.hpp"

namespace iolaus {

class DelayNotices {
public:
    explicit DelayNotices(LauncherCore& core);

    /// Hosts report at about the same moment; their reports become one line.
    void add(const report::StillWaiting& waiting);

private:
    void name_awaited_processes();

    LauncherCore& core_;
    RangeSet slow_ranks_;
    RangeSet held_ranks_;
    std::vector<std::string> holders_;  ///< the first few
    std::size_t holder_count_ = 0;
    Timer report_timer_;
};

}  // namespace iolaus
