// One attempt at a task: its job, its time limit, the MPI jobs that it calls, and its record for the log.
#pragma once

#include "launcher/pool/pool.hpp"
#include "launcher/tasks/task_queue.hpp"

namespace iolaus::tasks {

class Attempt final : private JobOwner {
public:
    /// Submits the job. `on_end` is called once, from the loop, and may destroy this.
    Attempt(pool::Pool& pool, QueuedTask queued, JobPlan plan, std::optional<Duration> timeout,
            Callback on_end);
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;

    const QueuedTask& queued() const { return queued_; }
    HostId host() const { return host_; }
    std::uint32_t job_number() const { return job_number_; }
    /// How many of its streams carried output, once it has ended.
    std::uint32_t used_streams() const { return used_streams_; }
    /// It is complete once the attempt has ended.
    const AttemptRecord& record() const { return record_; }
    /// Whether its host was told to start the shell.
    bool was_started() const { return was_started_; }

    void pass_signal(const command::PassSignal& signal);
    /// Ends it for a reason that is not the task's fault.
    void interrupt(const Error& cause, bool kill_at_once);
    void hosts_lost(const RangeSet& hosts);
    /// The lease of an mpiexec that the task has called is new, granted or released.
    void child_changed(pool::LeaseId child);

private:
    // JobOwner
    void job_started(Job& /*job*/) override { update_time_limit(); }
    void job_failed(Job& job, const Failure& failure) override;
    void spawn_wanted(Job& job, HostId host, const report::SpawnWanted& wanted) override;
    void job_ended(Job& job) override;

    void add_host_name(HostId host);
    void update_time_limit();
    void end_if_over();

    pool::Pool& pool_;
    QueuedTask queued_;
    HostId host_;
    std::uint32_t job_number_;
    std::uint32_t used_streams_ = 0;
    Callback on_end_;
    AttemptRecord record_;
    Clock::time_point began_ = Clock::now();
    Job* job_ = nullptr;  ///< null once it has ended
    bool was_started_ = false;
    bool was_told_to_end_ = false;
    bool is_suspended_ = false;
    std::map<pool::LeaseId, RangeSet> children_;  ///< with their hosts, of which a waiting one has none

    std::optional<Duration> time_left_;
    std::optional<Clock::time_point> counting_since_;
    Timer time_limit_;
};

}  // namespace iolaus::tasks
