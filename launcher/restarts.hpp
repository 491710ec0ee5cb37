// --restarts: whether a failed job gets another attempt, on which hosts, and when.
#pragma once

#include "launcher/hosts/planner.hpp"
#include "launcher/job_manager.hpp"

namespace iolaus {

/// An attempt is the job on the command line together with the jobs that it spawns.
class Restarts {
public:
    struct Events {
        std::function<void(JobPlan)> submit;
        /// A further host was lost before the next attempt could start, and too few slots are left.
        std::function<void(const Error&)> give_up;
    };

    Restarts(JobManager& manager, Planner& planner, Events events);

    void submitted(const JobPlan& plan);
    void note_failure(const Failure& failure);
    /// Call it before the jobs on these hosts fail.
    void hosts_lost(const RangeSet& hosts);

    /// The attempt is ending in failure, because of `last` if that is given. Returns whether another follows,
    /// and if so says where. Throws Error if one should follow but too few slots are left.
    bool schedule(const std::optional<Failure>& last);
    /// From schedule() until the next attempt is submitted.
    bool is_scheduled() const { return next_.has_value(); }
    /// Call it when a job has ended. The next attempt waits until all have.
    void job_ended();
    /// No further attempt is made.
    void cancel();

private:
    JobPlan plan_attempt(std::uint32_t attempt, const std::string& cause);
    void start_when_ready();

    JobManager& manager_;
    Planner& planner_;
    Events events_;
    std::uint32_t last_attempt_;
    bool is_cancelled_ = false;

    JobPlan current_;
    Clock::time_point submitted_at_;
    std::optional<Failure> first_failure_;  ///< of the current attempt
    std::optional<HostId> last_culprit_;  ///< where the attempt before it failed first
    RangeSet suspects_;  ///< hosts on which two attempts in a row failed first
    unsigned quick_failures_ = 0;  ///< in a row

    std::optional<JobPlan> next_;
    Clock::time_point not_before_;
    Timer timer_;
};

/// The pause before an attempt, after this many in a row have failed soon after their start.
Duration restart_pause(unsigned quick_failures);

}  // namespace iolaus
