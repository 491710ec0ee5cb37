// The owner of the tree of proxies, and of the jobs that run on it.
#pragma once

#include "launcher/delay_notices.hpp"
#include "launcher/job.hpp"
#include "launcher/message_printer.hpp"
#include "tree/tree_messages.hpp"

namespace iolaus {

/// The command that uses the tree. It decides what follows from events that concern no single job.
class TreeOwner {
public:
    virtual void host_joined(HostId /*host*/) {}
    /// No proxy could be started on these hosts. The jobs on them fail next.
    virtual void hosts_unreachable(const RangeSet& /*hosts*/, const Error& /*cause*/) {}
    /// These hosts had joined, and are lost. The jobs on them fail next.
    virtual void hosts_lost(const RangeSet& /*hosts*/, const Error& cause) { tree_failed(cause); }
    /// Something that a host's jobs share has failed.
    virtual void tree_failed(const Error& error) = 0;
    virtual void output_lost(const Error& error) = 0;
    /// See report::StreamWritten. It may come before or after the job's end.
    virtual void stream_written(std::uint32_t /*job_number*/) {}
    virtual void proxy_signalled(HostId host, int number) = 0;
    /// Every proxy is gone, and every job has ended.
    virtual void tree_gone() = 0;

protected:
    ~TreeOwner() = default;
};

class JobManager final : public LauncherCore {
public:
    JobManager(LaunchContext& context, const Options& options, TreeOwner& owner);

    void add_service(std::unique_ptr<LauncherService> service) { services_.push_back(std::move(service)); }
    /// Gives the tree its settings, which hold for all its jobs. Call it once, before submit().
    void set_up(const TreeSettings& settings, const StdioConfig& stdio_config, const Host& launch_host);
    /// `hosts` are all that are wanted so far, by HostId. The new ones get proxies.
    void add_hosts(const std::vector<Host>& hosts);
    /// Runs a job. `hosts` are all that plans have used so far, by HostId; the new ones get proxies.
    /// Throws Error where the job needs an unusable host.
    Job& submit(JobPlan plan, const std::vector<Host>& hosts, JobOwner& owner);
    /// Starts new proxies on the hosts that were lost only because they were below a lost one.
    /// They are usable again at once, though jobs on them wait for the login.
    void restart_cut_off_hosts();
    /// How long after a host was lost its ranks may still run: its proxy must notice the cut, and end them.
    Duration time_to_fence_lost_host() const;
    /// From now on, neither a stalled reader of output nor a stuck root proxy is waited for without limit.
    void bound_waits();
    /// No job will follow. The proxies exit when the present jobs have ended.
    void shut_down(bool ends_leftovers);

    const LauncherServices& services() const { return services_; }
    /// The hosts that could not be reached, or were lost.
    const RangeSet& unusable_hosts() const { return unusable_; }
    /// Those of them that restart_cut_off_hosts() would start.
    const RangeSet& cut_off_hosts() const { return cut_off_; }
    MessagePrinter& printer() { return printer_; }
    /// Writes queued commands now, for a caller that is about to suspend this process.
    void flush() { root_.flush(); }

    // LauncherCore
    EventLoop& loop() override { return loop_; }
    const Options& options() const override { return options_; }
    const std::vector<Host>& hosts() const override { return hosts_; }
    const Jobs& jobs() const override { return jobs_; }
    const RangeSet& live_hosts() const override { return live_; }
    void post(Envelope envelope) override;
    void say(const std::string& text) override;
    void fail(const Error& error) override { owner_.tree_failed(error); }
    void write_stdout(const std::string& text) override { printer_.print(true, text); }
    void write_stderr(const std::string& text) override { printer_.print(false, text); }

private:
    void receive(const Envelope& envelope);
    void handle(HostId host, const report::Joined& joined);
    void handle(HostId host, const report::Signalled& signalled);
    void handle(HostId host, const report::StillWaiting& waiting);
    void handle(HostId host, const report::Notice& notice);
    void handle(HostId host, const report::HostFailed& failed);
    void handle(HostId host, const report::OutputAbandoned& abandoned);
    void handle(HostId host, const report::HostLost& lost);
    void handle(HostId /*host*/, const report::StreamWritten& written) {
        owner_.stream_written(written.job_number);
    }
    void start_proxies(HostId first, HostId last);
    void root_gone(const std::string& problem);
    void remove(JobId id);

    EventLoop& loop_;
    const Options& options_;
    TreeOwner& owner_;
    RootProxy& root_;
    MessagePrinter printer_;
    DelayNotices delays_;
    std::vector<Host> hosts_;
    RangeSet live_ = {root_host};
    RangeSet unusable_;
    RangeSet cut_off_;  ///< the unusable hosts that were lost only because an ancestor was
    LauncherServices services_;
    Jobs jobs_;
};

}  // namespace iolaus
