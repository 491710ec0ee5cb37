// From options, host lists and the allocation to plans.
#pragma once

#include <memory>

#include "launcher/options/options.hpp"

namespace iolaus {

/// Every function throws Error.
class Planner {
public:
    Planner(const Options& options, const Environment& environment);
    ~Planner();

    /// The options' settings, with the starter chosen.
    const LaunchSettings& settings() const;
    /// By HostId: the launch host, then each host that a plan has used, in order of first use.
    const std::vector<Host>& hosts() const;

    JobPlan plan_first_job();
    JobPlan plan_spawned_job(const SpawnRequest& request);
    /// The job is over, or never started: its slots are free again.
    void release(const JobPlan& plan);

    /// What planning found worth saying since the last call.
    std::vector<std::string> take_warnings();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace iolaus
