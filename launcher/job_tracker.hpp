// Takes each job through its stages: its hosts join and check it, all start it, and all end it.
#pragma once

#include <functional>
#include <map>

#include "base/error.hpp"
#include "tree/job_messages.hpp"

namespace iolaus {

class JobEvents {
public:
    virtual const std::vector<Host>& hosts() const = 0;
    /// Every host has passed its checks. Returns whether to start the job; throws Error to refuse it.
    virtual bool approve(const JobPlan& plan) = 0;
    virtual void all_started(const JobPlan& plan) = 0;
    /// It will not run. Any ranks that it has started are being killed.
    virtual void not_started(const JobPlan& plan, const Error& why) = 0;
    virtual void over(const JobPlan& plan) = 0;

protected:
    ~JobEvents() = default;
};

class JobTracker {
public:
    JobTracker(MessageSender& sender, JobEvents& events) : sender_(sender), events_(events) {}

    /// Proxies are being started on these hosts.
    void expect_hosts(const RangeSet& hosts) { joining_.add(hosts); }
    void submit(JobPlan plan);

    void joined(HostId host, const report::Joined& joined);
    void checked(HostId host, const report::Checked& checked);
    void started(HostId host, const report::Started& started);
    void ended(HostId host, const report::Ended& ended);
    /// Returns whether that costs more than spawns that had not begun.
    bool hosts_lost(const RangeSet& hosts, const Error& why);
    /// No job starts from now on. Returns whether any has ranks that may still run.
    bool close(const Error& why);

    /// Whether the job's ranks matter: it has been started, and not cancelled.
    bool counts(JobId job) const;
    /// The ranks of started jobs, less those of the hosts that have ended them.
    std::size_t ranks_left() const;
    bool all_over() const { return active_.empty(); }
    const std::map<JobId, JobPlan>& plans() const { return plans_; }
    const RangeSet& live_hosts() const { return live_; }
    const RangeSet& joining_hosts() const { return joining_; }

private:
    enum class Stage { awaiting_hosts, checking, starting, running };
    struct Refusal {
        int status = 0;
        RangeSet hosts;
    };
    struct Progress {
        Stage stage = Stage::awaiting_hosts;
        RangeSet awaited;  ///< hosts that have not answered for this stage
        RangeSet unended;
        std::size_t ranks_left = 0;
        std::map<std::string, Refusal> refusals;  ///< by cause
    };

    std::vector<JobId> jobs_before(Stage stage) const;
    void prepare_waiting_jobs();
    void prepare(JobId id);
    void start(JobId id);
    Error describe(const std::map<std::string, Refusal>& refusals) const;
    void cancel(JobId id, const Error& why);
    void retire(JobId id);

    MessageSender& sender_;
    JobEvents& events_;
    RangeSet joining_;
    RangeSet live_ = {root_host};
    std::optional<Error> closed_;
    std::map<JobId, JobPlan> plans_;
    std::map<JobId, Progress> active_;
};

/// "node[1-4],login".
std::string name_hosts(const RangeSet& ids, const std::vector<Host>& hosts);

}  // namespace iolaus
