// Runs the tasks on a pool's slots, and decides what follows from each attempt.
#pragma once

#include "launcher/signal_policy.hpp"
#include "launcher/tasks/attempt.hpp"
#include "launcher/tasks/log_file.hpp"
#include "launcher/tasks/pending_successes.hpp"
#include "launcher/tasks/progress_line.hpp"
#include "launcher/tasks/tally.hpp"
#include "launcher/tasks/task_planner.hpp"

namespace iolaus::tasks {

/// As with xargs.
constexpr int status_of_failed_tasks = 123;

/// All that is read and checked before the pool starts.
struct TaskInputs {
    TaskOptions options;
    Options host_options;
    TaskFile file;
    std::shared_ptr<const LogFile> log;
    LineSet finished;
    TaskSetup setup;
};

class TaskRunner final : private pool::PoolOwner {
public:
    /// Starts the pool. This may block. Throws Error.
    TaskRunner(TaskInputs inputs, const Environment& environment, SignalSet ignored_signals);

    /// Prints the summary, and returns the exit status.
    int run();
    bool had_ctrl_c() const { return had_ctrl_c_; }

private:
    // PoolOwner
    void pool_ready() override;
    void pool_failed(const Error& error) override { interrupt_all(error, /*kill_at_once=*/false); }
    void hosts_lost(const RangeSet& hosts) override;
    void output_lost(const Error& error) override;
    void stream_written(std::uint32_t job_number) override;
    void proxy_signalled(HostId host, int number) override { on_signal(number, host); }
    void pool_gone() override;

    void advance();
    void ask_for_slot();
    void withdraw_request();
    void start_attempt(pool::LeaseId lease, const std::vector<pool::Share>& shares);
    void attempt_ended(pool::LeaseId lease);
    void log_final(const AttemptRecord& record);
    void judge_failure(const AttemptRecord& record, QueuedTask again);
    bool awaits_lost_output() const;
    void give_up_lost_output();
    void handle_refusal(const Attempt& attempt);
    void run_again(QueuedTask task);
    void log_written(const std::optional<Error>& error);
    /// No more tasks start. The first such status is the run's.
    void stop_starting(int status);
    void interrupt_all(const Error& cause, bool kill_at_once);

    void on_signal(int number, HostId receiver);
    void pass_signal(int number, Duration delay = {});
    void suspend();
    void before_saying();

    TaskOptions options_;
    Tally tally_;
    pool::Pool pool_;
    TaskPlanner planner_;
    TaskQueue queue_;
    LogWriter log_;
    ProgressLine progress_;
    SignalPolicy signal_policy_;
    std::optional<SignalWatch> signals_;

    std::map<pool::LeaseId, Attempt> attempts_;
    PendingSuccesses pending_;
    Timer lost_output_overdue_{pool_.loop(), [this] { give_up_lost_output(); }};
    pool::LeaseId request_ = 0;  ///< for the first task of the queue
    std::optional<Clock::time_point> began_;  ///< when the pool was ready
    std::uint64_t slots_ = 0;
    std::optional<Tally::Run> usage_;  ///< set when the last task has ended
    std::optional<int> stop_status_;
    bool has_failed_ = false;  ///< It is Iolaus that failed, and not a task.
    bool was_interrupted_ = false;
    bool was_asked_to_stop_ = false;  ///< by a signal
    bool had_ctrl_c_ = false;
    bool pool_is_gone_ = false;
};

}  // namespace iolaus::tasks
