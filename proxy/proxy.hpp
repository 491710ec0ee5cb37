// One host's proxy: it joins its parts, carries out mpiexec's commands, and decides when it is done.
#pragma once

#include "base/guardian.hpp"
#include "proxy/fence_relay.hpp"
#include "proxy/rank_supervisor.hpp"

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
    enum class Stage { running, draining, dismissing, leaving };

    // ProxyCore
    EventLoop& loop() override { return loop_; }
    Children& children() override { return children_; }
    ScratchFolder& scratch() override { return *scratch_; }
    const LaunchSettings& settings() const override { return setup_.settings; }
    HostId host_id() const override { return setup_.subtree.top; }
    const Host& host() const override { return setup_.subtree.hosts.front(); }
    std::map<JobId, LocalJob>& jobs() override { return ranks_->jobs(); }
    void post(Envelope envelope) override;
    void say(const std::string& text) override;
    void fail(const Error& error) override;
    void write_stderr(LocalRank& rank, std::string_view text) override { output_->write_stderr(rank, text); }
    OutputUsage output_usage(const LocalRank& rank) const override { return output_->usage(rank); }
    void rank_initialised(LocalRank& rank) override { ranks_->initialised(rank); }
    void rank_finalized(LocalRank& rank) override { ranks_->finalized(rank); }
    void rank_aborted(LocalRank& rank, int code) override { ranks_->aborted(rank, code); }
    void rank_disconnected(LocalRank& rank) override { ranks_->disconnected(rank); }
    void fence(const std::string& name, const RangeSet& hosts, std::string data,
               FenceRelay::Done done) override;
    void spawn(const SpawnRequest& request, std::function<void(const SpawnResult&)> done) override;

    // TreeEvents
    void set_up(Setup setup) override;
    void deliver(Envelope envelope) override;
    Outlet& outlet(Lane lane) override { return output_->outlet(lane); }
    void parent_lost() override;
    void advance() override { advance_.start(); }

    void handle_command(Command command);
    void pass_signal(int number);
    void stop(bool kill_at_once);
    bool ranks_and_output_are_over();
    void take_next_step();

    EventLoop& loop_;
    Children& children_;
    GuardianLink guardian_;
    Watch guardian_died_;
    Setup setup_;
    Stage stage_ = Stage::running;
    bool finishing_ = false;
    bool parent_is_gone_ = false;
    bool processes_are_gone_ = false;
    bool awaited_writers_ = false;
    std::map<std::uint32_t, std::function<void(const SpawnResult&)>> spawns_;
    std::uint32_t spawn_count_ = 0;
    Wakeup advance_;
    Timer output_overdue_;

    // All but the links are made when the Setup comes.
    std::optional<ScratchFolder> scratch_;
    std::optional<SignalWatch> own_signals_;
    std::optional<JobOutput> output_;
    TreeLinks links_;
    std::optional<FenceRelay> fences_;
    std::optional<JobInput> input_;
    std::optional<RankSignals> signals_;
    std::optional<RankSupervisor> ranks_;
    ProxyServices services_;
};

}  // namespace iolaus
