// A job on one of its hosts: its ranks, their streams and signals, and each service's part in it.
#pragma once

#include "proxy/exit_reporter.hpp"
#include "proxy/job_input.hpp"
#include "proxy/rank_signals.hpp"
#include "proxy/rank_starter.hpp"
#include "proxy/service.hpp"
#include "tree/stall_timer.hpp"

namespace iolaus {

/// What the jobs of one host share.
struct HostResources {
    ProxyCore& core;
    HostOutput& output;
    SignalSentinel& sentinel;
    Worker& worker;
    const Environment& login;  ///< the proxy's own environment
    std::size_t descriptor_limit;
    Callback on_change;  ///< called when a job's state has changed
};

/// Services read the plan and the ranks through its base, LocalJob.
class HostJob final : public LocalJob, public std::enable_shared_from_this<HostJob>, private RankStarterEvents {
public:
    HostJob(const HostResources& host, JobPlan its_plan);
    static HostJob& of(const LocalRank& rank) { return static_cast<HostJob&>(rank.job); }

    // For services.
    template <typename Part>
    Part* part() const {
        for (const auto& one : parts_) {
            if (auto* found = dynamic_cast<Part*>(one.get())) return found;
        }
        return nullptr;
    }
    /// Sends a message to the job's object in mpiexec.
    template <typename Messages>
    void send(const Messages& message) {
        Envelope envelope = make_envelope(the_launcher, message);
        envelope.job = plan.id;
        host_.core.post(std::move(envelope));
    }
    /// Wraps a callback that may come after the job has been destroyed, in which case it does nothing.
    template <typename Function>
    auto while_alive(Function function) {
        return [job = weak_from_this(), function = std::move(function)](auto&&... arguments) {
            if (!job.expired()) function(std::forward<decltype(arguments)>(arguments)...);
        };
    }
    /// Ends the job on all its hosts, with this as its verdict unless there is an earlier one.
    void fail(const Error& error) { send(JobReport(report::JobFailed{{error.status(), error.what()}})); }
    /// `done` is called when all the new ranks run, or when none will.
    void spawn(const SpawnRequest& request, std::function<void(const SpawnResult&)> done);
    JobOutput& output() { return output_; }

    // What PMI and PMIx learn of a rank.
    void rank_initialised(LocalRank& rank);
    void rank_finalized(LocalRank& rank);
    void rank_aborted(LocalRank& rank, int code);
    /// Its connection closed. That is a failure only if it has not finalized. For a singleton, it is the exit.
    void rank_disconnected(LocalRank& rank);

    // For the proxy.
    /// Runs the job's checks. `done` is called when the worker thread is free for the next job, with whether
    /// this one passed.
    void check(const ProxyServices& services, std::uint32_t job_mark, std::function<void(bool passed)> done);
    void receive(const Envelope& envelope);
    void handle(const JobCommand& command);
    /// Records the pids of the ranks that the worker thread has started so far.
    void note_started_ranks() { starter_.note_started_ranks(); }
    /// Sends mpiexec the reports, such as Reaped and Drained, that have become due since the last call.
    void advance();
    /// No process is left that the job would wait for, though output may be.
    bool processes_are_gone() const { return processes_are_gone_; }
    bool is_drained() const { return drained_at_ == signals_.ending(); }
    RankSignals& signals() { return signals_; }
    /// Tells the parts that it is about to be destroyed.
    void end();

private:
    struct CheckResult {
        std::optional<Error> error;
        std::string trace;
    };

    // RankStarterEvents
    void setup_rank(LocalRank& rank, RankLaunch& launch, RankStdio& stdio) override;
    void batch_started() override { host_.sentinel.start_soon(); }
    void rank_exited(LocalRank& rank, const ChildExit& exit) override;
    void starting_finished(const std::optional<Error>& error) override;

    CheckResult run_checks();
    void report_checked(const std::optional<Error>& error);
    void pass_signal(const command::PassSignal& signal);
    void send_rank_report(JobReport report);
    void abandon_unstarted();
    void kill_aborting_ranks();
    void judge_disconnected();
    void judge_unconfirmed();
    bool has_dying_ranks() const;

    HostResources host_;
    std::uint32_t mark_ = 0;
    JobOutput output_;
    JobInput input_;
    ExitReporter reporter_;
    RankSignals signals_;
    RankStarter starter_;
    StallTimer check_timer_;
    std::vector<std::unique_ptr<HostJobPart>> parts_;

    std::map<std::uint32_t, std::function<void(const SpawnResult&)>> spawns_;
    std::uint32_t spawn_count_ = 0;
    std::vector<LocalRank*> disconnected_;
    Timer exit_overdue_;
    /// PMIx clients that have exited with 0, but have not been seen to finalize.
    std::vector<LocalRank*> unconfirmed_;
    Timer finalize_overdue_;
    bool owes_deaths_report_ = false;
    bool is_reaped_ = false;
    bool processes_are_gone_ = false;
    std::optional<Ending> drained_at_;  ///< the `ending` of the last Drained report
};

}  // namespace iolaus
