// The life of this host's ranks: checked, started, and reported when they exit.
#pragma once

#include "proxy/exit_reporter.hpp"
#include "proxy/job_input.hpp"
#include "proxy/rank_signals.hpp"

namespace iolaus {

using ProxyServices = std::vector<std::unique_ptr<ProxyService>>;

class RankSupervisor {
public:
    struct Parts {
        ProxyCore& core;
        const ProxyServices& services;
        JobOutput& output;
        JobInput& input;
        RankSignals& signals;
    };

    /// `advance` is called when a job has ended here.
    RankSupervisor(const Parts& parts, Callback advance);

    void prepare(JobPlan plan);
    void start(JobId id);
    void cancel(JobId id);
    /// While the job is suspended, no more ranks start.
    void hold_starts(bool hold);
    /// After a stop, or a request for one: ranks that have not started never will.
    void abandon_unstarted();

    void initialised(LocalRank& rank);
    void finalized(LocalRank& rank) { state_of(rank).reporter.finalized(rank); }
    void aborted(LocalRank& rank, int code);
    void disconnected(LocalRank& rank);

    bool all_jobs_ended() const { return unended_jobs_ == 0; }
    std::map<JobId, LocalJob>& jobs() { return jobs_; }

private:
    struct JobState {
        JobState(RankSupervisor& supervisor, LocalJob& local);

        LocalJob& job;
        ExitReporter reporter;
        std::size_t next_rank = 0;  ///< the first that has not been started or given up
        bool ended = false;
        Timer next_batch;
    };

    JobState& state_of(const LocalRank& rank) { return states_.at(rank.job.plan.id); }
    void check(LocalJob& job);
    void start_batch(JobState& state);
    void start_rank(LocalRank& rank);
    void give_up_rest(JobState& state, int signal);
    void exited(LocalRank& rank, const ChildExit& exit);
    void end_if_over(JobState& state);
    void judge_disconnected();
    void end_aborting_ranks();

    Parts parts_;
    ProxyCore& core_;
    Callback advance_;
    Environment login_ = Environment::of_this_process();
    std::size_t descriptor_limit_;
    std::map<JobId, LocalJob> jobs_;
    std::map<JobId, JobState> states_;
    std::size_t unended_jobs_ = 0;
    bool starts_are_held_ = false;
    std::vector<JobState*> held_;
    std::vector<const LocalRank*> aborting_;
    std::vector<LocalRank*> disconnected_;
    Timer exit_overdue_;
};

}  // namespace iolaus
