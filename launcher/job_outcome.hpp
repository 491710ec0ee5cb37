// The verdict on one job: which failure came first, and whether it ends the job.
#pragma once

#include <map>
#include <optional>

#include "base/error.hpp"
#include "tree/job_messages.hpp"

namespace iolaus {

struct Failure {
    enum class Kind : std::uint8_t {
        plain,  ///< the other ranks may finish, and the cause is stated at the end
        survived,  ///< the other ranks are told of it, and go on (-disable-auto-cleanup, --with-ft)
        fatal,  ///< the job is stopped
        refusal,  ///< the job could not be started
    };

    Kind kind = Kind::fatal;
    int status = 0;
    std::string cause;  ///< empty where the user asked for silence
    std::optional<std::size_t> other_ranks;  ///< how many are stopped because of one rank
    int signal = 0;  ///< that killed the rank
    std::optional<HostId> host;  ///< of the rank
    std::string excerpt;  ///< the rank's last lines of stderr, under a heading

    bool ends_job() const { return kind == Kind::fatal || kind == Kind::refusal; }
    static Failure of(const Error& error, Kind kind = Kind::fatal) {
        return {kind, error.status(), error.what()};
    }
};

class JobOutcome {
public:
    /// What the job must do about a report.
    struct Reaction {
        std::optional<Failure> failure;
        bool asks_for_deaths = false;  ///< send ReportDeaths, and call decide() when every host has answered
        bool starts_timer = false;  ///< call decide() in a moment, when further reports have had time to come
    };

    /// `plan` must outlive this.
    explicit JobOutcome(const JobPlan& plan) : plan_(plan) {}

    /// `ranks_left` counts the ranks of all the hosts that have not reported Reaped.
    Reaction rank_ended(const report::RankEnded& end, const std::string& host, std::size_t ranks_left);
    Reaction progress(HostId host, const report::MpiProgress& progress);
    /// Decides the failures that were deferred until further reports came.
    Reaction decide();
    /// From now on, a rank's exit does not stop the others, since they may be saving their work.
    Reaction stop_requested();
    /// We are now ending the ranks ourselves, so their deaths are no failures.
    void stopped();

    Ending ending() const { return ending_; }
    /// Whether decide() may yet stop the job, even if no rank is left.
    bool is_undecided() const { return pending_.has_value(); }
    bool awaits_deaths() const { return pending_ && pending_->is_abort; }

private:
    /// A failure that may turn out to be the consequence of something not yet reported.
    struct PendingFailure {
        Failure failure;
        bool is_abort = false;
    };
    /// The rank that exited after the fewest MPI_Init calls. Ranks that make more would wait for it for ever.
    struct EarliestExit {
        std::uint32_t programs = UINT32_MAX;
        Failure failure;
    };

    /// For a death that does not end the job.
    Failure survive(RankId rank, Failure death);
    bool is_fatal(const report::RankEnded& end) const;
    Reaction judge_fatal_end(const report::RankEnded& end, Failure failure);
    Reaction stop_for(Failure failure);

    const JobPlan& plan_;
    Ending ending_ = Ending::none;
    std::optional<PendingFailure> pending_;
    EarliestExit earliest_exit_;
    RangeSet forgiven_ranks_;  ///< those that died under --with-ft
    std::map<HostId, std::uint32_t> programs_;  ///< the MPI program that each host's ranks are in, if any
};

}  // namespace iolaus
