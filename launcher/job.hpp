// A job as mpiexec sees it: one MPI world, from its plan until every host has reaped and drained it.
#pragma once

#include "launcher/job_outcome.hpp"
#include "launcher/refusals.hpp"
#include "launcher/service.hpp"

namespace iolaus {

/// Whoever submitted a job, and decides what happens when it fails or ends. submit() calls none of these.
class JobOwner {
public:
    /// All the job's ranks have started.
    virtual void job_started(Job& /*job*/) {}
    /// After a fatal failure or a refusal, the job stops itself.
    virtual void job_failed(Job& job, const Failure& failure) = 0;
    /// A rank of it has called MPI_Comm_spawn. Answer with Job::answer_spawn().
    virtual void spawn_wanted(Job& job, HostId host, const report::SpawnWanted& wanted) = 0;
    /// All the job's ranks have exited, or will never start. This is always called, once.
    virtual void job_reaped(Job& /*job*/) {}
    /// The job's output has been read to the end too. The job is destroyed after this.
    virtual void job_ended(Job& /*job*/) {}

protected:
    ~JobOwner() = default;
};

class Job {
public:
    enum class Stage : std::uint8_t { checking, starting, running, reaped, ended };

    /// `on_end` is the job's last callback.
    Job(LauncherCore& core, JobPlan plan, JobOwner& owner, Callback on_end);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

    const JobPlan& plan() const { return plan_; }
    /// The hosts that have ranks of it and are not lost.
    const RangeSet& hosts() const { return hosts_; }
    Stage stage() const { return stage_; }
    /// Whether it passed every check, so that its hosts were told to start it.
    bool was_approved() const { return was_approved_; }
    Ending ending() const { return outcome_.ending(); }
    /// The number of ranks on hosts that have not yet reported Reaped.
    std::size_t ranks_left() const { return ranks_left_; }

    /// What the ranks that have been reaped have used.
    const report::Resources& used() const { return used_; }
    /// How many streams have carried output, on the hosts that have reported Drained.
    std::uint32_t used_streams() const { return used_streams_; }

    void attach(std::unique_ptr<JobPart> part);
    /// Asks the hosts to check the job, unless that has been done or a part holds the checks.
    void check_when_ready();
    /// The job's part of that type, or null.
    template <typename Part>
    Part* part() const {
        for (const auto& one : parts_) {
            if (auto* found = dynamic_cast<Part*>(one.get())) return found;
        }
        return nullptr;
    }

    /// Sends a message to the job on each of its hosts.
    template <typename Messages>
    void send(const Messages& message, bool urgent = false) {
        core_.send_to_each(hosts_, plan_.id, message, urgent);
    }
    template <typename Messages>
    void send_to(HostId host, const Messages& message) {
        core_.send_to_each({host}, plan_.id, message);
    }

    /// After INT, TERM, HUP or QUIT, the ranks may take as long as they need, or until --kill-after.
    void pass_signal(const command::PassSignal& signal);
    /// Ends the ranks and their descendants, whose deaths are then no failure.
    void stop(bool kill_at_once = false);
    /// Stops the job, with this as its verdict unless there is an earlier one.
    void fail(const Error& error);
    void answer_spawn(HostId host, std::uint32_t request, const SpawnResult& result);

    // For the JobManager.
    void receive(const Envelope& envelope);
    /// The host has moved in the tree, and may have missed the plan.
    void host_adopted(HostId host);
    /// These hosts will send no more reports. With a `cause`, the job fails if it has ranks there.
    void hosts_gone(const RangeSet& hosts, const std::optional<Error>& cause);

private:
    void handle(HostId host, const report::Checked& checked);
    void handle(HostId host, const report::Started& started);
    void handle(HostId host, const report::RankEnded& end);
    void handle(HostId host, const report::MpiProgress& progress);
    void handle(HostId host, const report::SpawnWanted& wanted);
    void handle(HostId host, const report::DeathsReported& answer);
    void handle(HostId host, const report::JobFailed& failed);
    void handle(HostId host, const report::Reaped& reaped);
    void handle(HostId host, const report::Drained& drained);

    void review_and_start();
    void react(const JobOutcome::Reaction& reaction);
    void record(const Failure& failure);
    void name_slow_hosts();
    void advance();

    LauncherCore& core_;
    JobPlan plan_;
    JobOwner& owner_;
    Callback on_end_;
    JobOutcome outcome_{plan_};
    Refusals refusals_;
    Stage stage_ = Stage::checking;
    bool checks_began_ = false;
    bool was_approved_ = false;
    std::size_t ranks_left_ = 0;
    report::Resources used_;
    std::uint32_t used_streams_ = 0;
    RangeSet counted_streams_of_;  ///< the hosts whose streams that includes

    RangeSet hosts_;
    // The hosts that still owe a report.
    RangeSet awaited_;  ///< Checked, and then Started
    RangeSet unreaped_;
    RangeSet undrained_;
    RangeSet awaited_deaths_;

    std::vector<std::unique_ptr<JobPart>> parts_;
    Wakeup advance_;
    Timer slow_start_timer_;
    Timer verdict_timer_;
    Timer kill_timer_;
};

}  // namespace iolaus
