// One host's proxy: it owns the links, the jobs and the services, and decides when it may exit.
#pragma once

#include "base/guardian.hpp"
#include "proxy/fence_relay.hpp"
#include "proxy/job_table.hpp"

namespace iolaus {

/// What a proxy shares with a guardian that it forked.
struct GuardianLink {
    pid_t pid = 0;
    std::string scratch_token;
    GuardianTimes* times = nullptr;
    Fd lifeline;  ///< reaches end of file when the guardian dies
};

class Proxy final : private ProxyCore, private TreeEvents {
public:
    Proxy(EventLoop& loop, Children& children, ParentConnection connection, GuardianLink guardian);
    ~Proxy();

    /// After an exception has ended the loop. Returns whether mpiexec will state the cause.
    bool give_up(const std::exception& cause) { return links_.give_up(cause.what()); }
    /// Ends and removes all that would outlive the process.
    void clean_up();

private:
    /// After Shutdown the proxy goes through these in order, waiting in each for what the name says.
    enum class Stage { running, jobs, leftovers, services, output, helpers, parent };

    // ProxyCore
    EventLoop& loop() override { return loop_; }
    Children& children() override { return children_; }
    ScratchDirectory& scratch() override { return *scratch_; }
    const TreeSettings& settings() const override { return setup_.settings; }
    HostId host_id() const override { return setup_.subtree.top; }
    const Host& host() const override { return setup_.subtree.hosts.front(); }
    const HostJobs& jobs() const override { return jobs_->jobs(); }
    void post(Envelope envelope) override;
    void say(const std::string& text) override;
    void fail(const Error& error) override;
    void fence(const std::string& name, const RangeSet& hosts, std::string data,
               FenceRelay::Done done) override;

    // TreeEvents
    void set_up(Setup setup) override;
    void deliver(Envelope envelope) override;
    Outlet& outlet(Lane lane) override { return output_->outlet(lane); }
    void parent_lost() override;
    void advance() override { advance_.start(); }

    void handle(const TreeCommand& command);
    void report_signal(int number);
    void shut_down(bool ends_leftovers);
    void name_background_writers();
    bool jobs_have_ended();
    bool leftovers_are_gone();
    void take_next_step();

    EventLoop& loop_;
    Children& children_;
    GuardianLink guardian_;
    Watch guardian_died_;
    Setup setup_;
    Environment login_ = Environment::of_this_process();
    Stage stage_ = Stage::running;
    bool ends_leftovers_ = false;
    bool parent_is_gone_ = false;
    bool is_cut_off_ = false;  ///< our link to the parent, or an ancestor's, has been lost
    std::size_t busy_services_ = 0;
    bool awaits_writers_ = false;
    Wakeup advance_;
    Timer output_overdue_;
    JobProcesses leftovers_;
    Worker worker_;

    // All but the links are made when the Setup comes.
    std::optional<ScratchDirectory> scratch_;
    std::optional<SignalWatch> own_signals_;
    std::optional<SignalSentinel> sentinel_;
    std::optional<HostOutput> output_;
    TreeLinks links_;
    std::optional<FenceRelay> fences_;
    ProxyServices services_;
    std::optional<JobTable> jobs_;
};

}  // namespace iolaus
