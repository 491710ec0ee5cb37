// Signals for one job's ranks, and the ending of those ranks and their descendants.
#pragma once

#include <list>
#include <set>

#include "base/job_processes.hpp"
#include "proxy/signal_sentinel.hpp"
#include "tree/job_messages.hpp"

namespace iolaus {

class RankSignals {
public:
    /// `on_change` is called when a timer, rather than an exit, changes the result of all_gone().
    RankSignals(ProxyCore& core, const SignalSentinel& sentinel, const LocalJob& job, Callback on_change);

    /// The job's processes carry this mark; see job_mark_of().
    void set_mark(std::uint32_t mark) { mark_ = mark; }
    /// Sends it to each running rank's process group; a request to stop, to every process of the job.
    /// It is sent after `delay`, and not at all if the ranks have got it from somebody else by then.
    void pass(int number, Duration delay);
    void stop(bool kill_at_once);
    Ending ending() const { return ending_; }
    /// The signal that first asked the job to stop, or SIGTERM.
    int stop_signal() const { return stop_signal_; }
    void exited(const LocalRank& rank) { processes_.forget_group(rank.pid); }

    /// After a stop or a request to stop: whether all the job's processes are gone. Once the ranks, and their
    /// descendants that handle the signal, have exited by themselves, this call ends the remaining processes.
    bool all_gone();
    std::vector<Process> processes() const { return processes_.list(); }

private:
    bool owns(const Process& child) const;
    std::set<pid_t> rank_groups() const;
    bool was_sent_by_others(int number);
    void send(int number);
    void note_savers(int number);
    void end_processes(bool kill_at_once);
    void report_slow_ranks();

    ProxyCore& core_;
    const SignalSentinel& sentinel_;
    const LocalJob& job_;
    std::uint32_t mark_ = 0;
    JobProcesses processes_;
    Ending ending_ = Ending::none;
    int stop_signal_;
    bool ranks_had_sigterm_ = false;
    bool is_ending_processes_ = false;
    std::list<std::optional<Timer>> delayed_;
    Clock::time_point created_ = Clock::now();
    std::map<int, Clock::time_point> last_passed_;
    /// They may be saving their work, after a wrapper script that was the rank has died of the signal.
    std::set<pid_t> savers_;
    Timer slow_to_stop_;
};

/// Signals the rank's process group.
void signal_rank(pid_t rank, int number);
/// "SIGKILL did not end ...", for the processes of this host that are given up.
void report_unkillable(ProxyCore& core, const std::vector<Process>& processes);

}  // namespace iolaus
