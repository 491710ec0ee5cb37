// The mpiexec command. It owns the job on the command line and the jobs that this spawns. They end together: a
// fatal failure, a signal or the time limit applies to all of them.
#pragma once

#include <sys/types.h>

#include "launcher/input_relay.hpp"
#include "launcher/launch_verdict.hpp"
#include "launcher/restarts.hpp"
#include "launcher/signal_policy.hpp"
#include "launcher/spawns.hpp"

namespace iolaus {

class Launcher final : private TreeOwner, private JobOwner {
public:
    /// Plans the job and submits it. This reads files, and may block. Throws Error.
    Launcher(LaunchContext& context, Options options, const Environment& environment,
             SignalSet ignored_signals);
    ~Launcher();

    /// Returns the exit status.
    int run();
    bool was_interrupted() const { return interrupted_; }

private:
    // TreeOwner
    void hosts_lost(const RangeSet& hosts, const Error& cause) override;
    void tree_failed(const Error& error) override { record(Failure::of(error)); }
    void output_lost(const Error& error) override;
    void proxy_signalled(HostId host, int number) override;
    void tree_gone() override { loop_.stop(); }

    // JobOwner
    void job_started(Job& job) override { spawns_.started(job); }
    void job_failed(Job& job, const Failure& failure) override;
    void spawn_wanted(Job& job, HostId host, const report::SpawnWanted& wanted) override;
    void job_reaped(Job& job) override;
    void job_ended(Job& job) override;

    void launch(SignalSet ignored_signals);
    void submit(JobPlan plan);
    void submit_again(JobPlan plan);
    bool restart_after(const std::optional<Failure>& failure);
    bool restart_is_scheduled() const { return restarts_ && restarts_->is_scheduled(); }
    void shut_down(bool ends_leftovers);
    void record(const Failure& failure, std::size_t ranks_of_other_jobs = 0);
    void stop_jobs(bool kill_at_once = false);
    bool has_unreaped_jobs() const;
    int conclude();

    void on_signal(int number, HostId receiver);
    void pass_signal(int number, Duration delay = {});
    void suspend();
    void time_is_up(std::size_t next_service);

    Clock::time_point began_ = Clock::now();
    Options options_;
    EventLoop& loop_;
    JobManager manager_;
    Planner planner_;
    Spawns spawns_;
    std::optional<Restarts> restarts_;
    off_t stdin_position_ = -1;  ///< where the first attempt began to read, if stdin is a file
    bool interactive_ = false;
    LaunchVerdict verdict_;  ///< on the current attempt
    SignalPolicy signal_policy_;
    std::optional<InputRelay> input_;
    bool interrupted_ = false;
    std::optional<SignalWatch> signals_;
    Timer time_limit_;
};

/// "the time limit of 10 s has passed".
Error time_limit_error(Duration limit);

}  // namespace iolaus
