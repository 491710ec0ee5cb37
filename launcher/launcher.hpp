// mpiexec's core: it joins the parts, and acts on reports, signals and the time limit.
#pragma once

#include "launcher/delay_notices.hpp"
#include "launcher/hosts/planner.hpp"
#include "launcher/input_relay.hpp"
#include "launcher/job_outcome.hpp"
#include "launcher/message_printer.hpp"
#include "launcher/signal_policy.hpp"

namespace iolaus {

class Launcher final : private LauncherCore, private JobEvents {
public:
    Launcher(Options options, const Environment& environment, SignalSet ignored_signals);
    ~Launcher();

    /// Returns the exit status.
    int run();
    bool was_interrupted() const { return interrupted_; }

private:
    struct SpawnCaller {
        HostId host = 0;
        std::uint32_t request = 0;
    };

    // LauncherCore
    EventLoop& loop() override { return loop_; }
    const Options& options() const override { return options_; }
    const std::vector<Host>& hosts() const override { return planner_.hosts(); }
    const std::map<JobId, JobPlan>& plans() const override { return tracker_.plans(); }
    const RangeSet& live_hosts() const override { return tracker_.live_hosts(); }
    void post(Envelope envelope) override;
    void say(const std::string& text) override { printer_.say(text); }
    void fail(const Error& error) override { react(outcome_.failed(error.status(), error.what())); }
    void write_stdout(const std::string& text) override { printer_.print(true, text); }
    void write_stderr(const std::string& text) override { printer_.print(false, text); }

    // JobEvents
    bool approve(const JobPlan& plan) override;
    void all_started(const JobPlan& plan) override;
    void not_started(const JobPlan& plan, const Error& why) override;
    void over(const JobPlan& plan) override;

    void launch();
    void submit(JobPlan plan);
    void answer_spawn(JobId job, const SpawnResult& result);

    void receive(const Envelope& envelope);
    void handle(HostId host, const report::Joined& joined);
    void handle(HostId host, const report::Checked& checked);
    void handle(HostId host, const report::Started& started);
    void handle(HostId host, const report::RankEnded& end);
    void handle(HostId host, const report::MpiProgress& progress);
    void handle(HostId host, const report::Ended& ended);
    void handle(HostId host, const report::SpawnWanted& wanted);
    void handle(HostId host, const report::Signalled& signalled);
    void handle(HostId host, const report::StillWaiting& waiting);
    void handle(HostId host, const report::Notice& notice);
    void handle(HostId host, const report::Failed& failed);
    void handle(HostId host, const report::OutputAbandoned& abandoned);
    void handle(HostId host, const report::HostLost& lost);

    void react(const JobOutcome::Reaction& reaction);
    void order(const Command& command) { send(all_hosts, command, true); }
    void bound_output_wait();
    void reconsider();
    void finish_if_over();
    void finish();
    void on_signal(int number, HostId receiver);
    void request_stop(int number);
    void kill_ranks(int status, const std::string& why);
    void suspend();
    void time_is_up(std::size_t next_service);
    int conclude();

    Options options_;
    const Environment& environment_;
    SignalSet ignored_signals_;
    EventLoop loop_;
    Children children_;
    RootProxy root_;
    Planner planner_;
    MessagePrinter printer_;
    JobTracker tracker_;
    JobOutcome outcome_;
    SignalPolicy signal_policy_;
    DelayNotices delays_;
    std::optional<InputRelay> input_;
    std::vector<std::unique_ptr<LauncherService>> services_;
    std::map<JobId, SpawnCaller> spawners_;
    std::size_t hosts_started_ = 1;
    bool finishing_ = false;
    bool stop_requested_ = false;
    bool interrupted_ = false;
    SignalWatch signals_;
    Timer time_limit_;
    Timer kill_timer_;
    Timer verdict_timer_;
};

}  // namespace iolaus
