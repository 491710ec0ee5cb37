// The verdict: the first real failure decides the status, and some failures end the job.
#pragma once

#include <map>
#include <utility>

#include "base/error.hpp"
#include "tree/job_messages.hpp"

namespace iolaus {

class JobOutcome {
public:
    struct Policy {
        bool auto_cleanup = true;
        bool silent_abort = false;
    };

    /// What mpiexec must do about a piece of news.
    struct Reaction {
        std::string message;
        bool stop = false;
        bool notify_survivors = false;  ///< tell the survivors of the rank's death
        bool reconsider = false;  ///< call reconsider() in a moment
    };

    explicit JobOutcome(Policy policy) : policy_(policy) {}

    /// `ranks_left` are those of all the hosts that have not ended their jobs.
    Reaction rank_ended(const report::RankEnded& end, const std::string& host, std::size_t ranks_left);
    Reaction progress(HostId host, const report::MpiProgress& progress);
    /// For what is a failure only if no other news follows closely.
    Reaction reconsider();
    /// A failure that is not a rank's: it ends the job.
    Reaction failed(int status, const std::string& cause);
    /// Lost output: it ends nothing, is stated at the end, and gives the status if nothing else does.
    void record_output_loss(int status, const std::string& cause);
    /// A request to stop that came when no rank was left to die of it.
    void record_interrupt(int status, const std::string& cause);
    /// From now on, no rank's end makes us stop the others: they may be saving their work.
    void stop_requested() { stop_requested_ = true; }

    bool is_stopping() const { return stopping_; }
    bool has_suspect() const { return !suspect_.empty(); }
    int status() const { return status_ != 0 ? status_ : output_loss_status_; }
    /// The causes that have not been stated yet, since they did not end the job; a line each.
    std::string closing_message() { return take_unstated_causes() + losses_; }

private:
    /// The rank that ended after the fewest MPI programs: whoever has begun more waits for it in vain.
    struct EarliestExit {
        std::uint32_t programs = UINT32_MAX;
        std::string cause;
    };
    struct World {
        EarliestExit earliest_exit;
        std::map<HostId, std::uint32_t> programs;  ///< of the hosts whose ranks are in one
    };

    void decide(int status);
    std::string take_unstated_causes();
    Reaction stop(const std::string& cause);

    Policy policy_;
    int status_ = 0;
    int output_loss_status_ = 0;
    std::string losses_;
    bool stopping_ = false;
    bool stop_requested_ = false;
    std::string unstated_;
    std::string suspect_;  ///< a death that a request to stop, still on its way, may explain
    std::size_t others_beside_suspect_ = 0;
    std::map<JobId, World> worlds_;
};

}  // namespace iolaus
