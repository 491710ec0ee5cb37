// Calls back shortly before the Slurm or PBS allocation ends, so that --stacks can still print.
#pragma once

#include "base/worker.hpp"
#include "launcher/insight/time_left.hpp"
#include "launcher/service.hpp"

namespace iolaus::insight {

/// The scheduler is asked at most once at the start, and again whenever the end seems near, since the job may
/// have been suspended or given more time. Outside a batch job this does nothing.
class AllocationTimer {
public:
    using OnNearEnd = std::function<void(std::chrono::seconds left)>;

    AllocationTimer(LauncherCore& core, OnNearEnd on_near_end);

private:
    void ask_scheduler();
    void take_answer(TimeLeft answer);
    void wait_until_near(std::chrono::seconds left);

    LauncherCore& core_;
    OnNearEnd on_near_end_;
    Environment environment_ = Environment::of_this_process();
    std::optional<Clock::time_point> end_;
    Timer timer_;
    Worker worker_;
};

}  // namespace iolaus::insight
