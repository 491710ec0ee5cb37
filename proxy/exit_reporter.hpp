// Chooses the exits to report to mpiexec. If many ranks fail alike, each host reports only the first.
#pragma once

#include "proxy/local_job.hpp"
#include "tree/job_messages.hpp"

namespace iolaus {

/// For one job on one host.
class ExitReporter {
public:
    ExitReporter(std::function<void(const JobReport&)> send, bool reports_every_failure)
        : send_(std::move(send)), reports_every_failure_(reports_every_failure) {}

    void initialised(LocalRank& rank);
    void finalized(LocalRank& rank);
    void aborted(LocalRank& rank, int code);
    /// It has left MPI without finalizing, but its process goes on.
    void disconnected(LocalRank& rank);
    void exited(LocalRank& rank);
    std::size_t ranks_ended() const { return ended_; }

private:
    using How = report::RankEnded::How;

    void leave_mpi(const LocalRank& rank);
    void report_progress();
    void report(const LocalRank& rank, How how, int value);

    std::function<void(const JobReport&)> send_;
    bool reports_every_failure_;
    std::uint32_t ended_ = 0;
    std::map<std::uint32_t, std::size_t> ranks_in_program_;
    std::uint32_t reported_program_ = 0;
    std::uint32_t fewest_programs_ = UINT32_MAX;  ///< of any rank that has ended
    bool reported_plain_failure_ = false;
    bool reported_abort_ = false;
    bool reported_death_ = false;
};

}  // namespace iolaus
