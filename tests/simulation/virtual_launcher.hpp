// Stands in for launcher/launcher.hpp, for one job and no signals.
#pragma once

#include "launcher/hosts/planner.hpp"
#include "launcher/job_outcome.hpp"
#include "launcher/job_tracker.hpp"
#include "launcher/service.hpp"
#include "tests/simulation/cluster.hpp"

namespace iolaus::simulation {

class VirtualLauncher final : private LauncherCore, private JobEvents {
public:
    /// Launches the job.
    VirtualLauncher(Cluster& cluster, Process& process);

    HostId host_of(RankId rank) const { return plans().at(0).layout.host_of(rank); }

private:
    // LauncherCore
    EventLoop& loop() override { throw std::logic_error("the simulation has no real event loop"); }
    const Options& options() const override { return options_; }
    const std::vector<Host>& hosts() const override { return planner_.hosts(); }
    const std::map<JobId, JobPlan>& plans() const override { return tracker_.plans(); }
    const RangeSet& live_hosts() const override { return tracker_.live_hosts(); }
    void post(Envelope envelope) override;
    void say(const std::string& text) override;
    void fail(const Error& error) override { react(outcome_.failed(error.status(), error.what())); }
    void write_stdout(const std::string& text) override { say(text); }
    void write_stderr(const std::string& text) override { say(text); }

    // JobEvents
    bool approve(const JobPlan& /*plan*/) override { return true; }
    void all_started(const JobPlan& /*plan*/) override { cluster_.all_ranks_run(); }
    void not_started(const JobPlan& /*plan*/, const Error& why) override { fail(why); }
    void over(const JobPlan& /*plan*/) override { finish_if_over(); }

    void start_root_proxy();
    void receive(const Envelope& envelope);
    void lose(const report::HostLost& lost);
    void react(const JobOutcome::Reaction& reaction);
    void reconsider();
    void finish_if_over();
    void finish();
    void conclude();

    Cluster& cluster_;
    Process& process_;
    Environment environment_;
    Options options_;
    Planner planner_;
    VirtualLink root_;
    JobTracker tracker_;
    JobOutcome outcome_;
    /// The one service that keeps something for each rank.
    std::unique_ptr<LauncherService> debugger_interface_;
    bool finishing_ = false;
    VirtualTimer verdict_timer_;
};

}  // namespace iolaus::simulation
