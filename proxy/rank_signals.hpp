// Signals for ranks, and the ending of ranks and their descendants.
#pragma once

#include <set>

#include "base/job_processes.hpp"
#include "proxy/service.hpp"

namespace iolaus {

class RankSignals {
public:
    /// `advance` is called where time, rather than an exit, has changed what all_gone() says.
    RankSignals(ProxyCore& core, bool interactive, Callback advance);

    /// Sends it to each running rank's process group; a request to stop, to every process of the job.
    void pass(int number);
    void stop(bool kill_at_once);
    /// The signal that first asked the job to stop, SIGTERM after stop(), or 0.
    int stop_signal() const { return stop_signal_; }
    bool is_ending() const { return ending_; }
    void exited(const LocalRank& rank) { processes_.forget_group(rank.pid); }

    /// After a stop or a request for one: no process of the job is left. Once the ranks, and those of their
    /// descendants that handle the request, have gone by themselves, this ends the rest.
    bool all_gone();
    JobProcesses& processes() { return processes_; }

private:
    std::set<pid_t> rank_groups() const;
    void ask_descendants_to_stop(int number, const std::set<pid_t>& groups);
    void report_slow_ranks();

    ProxyCore& core_;
    bool interactive_;
    JobProcesses processes_;
    int stop_signal_ = 0;
    bool ending_ = false;
    /// They may be saving their work, after a wrapper script that was the rank has died of the signal.
    std::set<pid_t> savers_;
    Timer slow_to_stop_;
};

}  // namespace iolaus
