// A pool: one user's slots on some hosts, with proxies that are started once. It grants slots to its owner,
// which may run jobs of its own on the tree, and to every mpiexec that has its variables.
#pragma once

#include "launcher/job_manager.hpp"
#include "launcher/pool/clients.hpp"
#include "launcher/pool/host_options.hpp"
#include "launcher/pool/leases.hpp"

namespace iolaus::pool {

/// The command that the pool serves. Every call comes from the loop.
class PoolOwner {
public:
    /// Every host has answered, and slots can be asked for.
    virtual void pool_ready() = 0;
    /// The pool cannot start or go on. It has said why, and is closing; the owner stops its own jobs.
    virtual void pool_failed(const Error& error) = 0;
    /// The pool has said so, and goes on without them. The owner's jobs there fail next, and it must still
    /// release their leases.
    virtual void hosts_lost(const RangeSet& /*hosts*/) {}
    virtual void output_lost(const Error& /*error*/) {}
    virtual void stream_written(std::uint32_t /*job_number*/) {}
    virtual void proxy_signalled(HostId /*host*/, int /*number*/) {}
    /// Every proxy is gone. Messages are printed directly from here on.
    virtual void pool_gone() = 0;

protected:
    ~PoolOwner() = default;
};

class Pool final : private TreeOwner {
public:
    /// `options` come from parse_host_options(). This reads files, and inside another pool it waits for slots,
    /// so watch for signals only afterwards. `title` is what `iolaus ps` shows. With `groups_output`, the
    /// output of each of the owner's jobs is printed in one piece. Throws Error.
    Pool(Options options, Environment environment, SignalSet ignored_signals, std::string title,
         PoolOwner& owner, bool groups_output = false);
    ~Pool();

    /// Runs the loop until the owner stops it. An exception in a callback fails the pool, which then ends in
    /// order.
    void run();

    EventLoop& loop() { return context_.loop; }
    Children& children() { return context_.children; }
    /// The owner may add services, submit jobs and print through it.
    JobManager& manager() { return manager_; }
    /// The owner asks for slots here, and gives them back.
    Leases& leases() { return leases_; }
    /// A plan with the pool's directory and environment, for the owner to give an id, name, apps and layout.
    const JobPlan& plan_template() const { return hosts_.plan; }

    StarterKind starter() const { return hosts_.settings.starter.kind; }

    /// With these, `mpiexec` is ours and runs in the pool. While it does, the `holder` of the slot that called
    /// it gives that slot up.
    Environment variables(LeaseId holder = 0) const;

    /// Grants nothing more, and ends the jobs of clients; with `may_save`, by SIGTERM alone. The proxies exit
    /// when those and the owner's jobs have ended. A later call without `may_save` adds SIGKILL.
    void close(bool may_save = false, bool ends_leftovers = false);

private:
    class Service;

    // TreeOwner
    void host_joined(HostId host) override;
    void hosts_unreachable(const RangeSet& hosts, const Error& cause) override { hosts_lost(hosts, cause); }
    void hosts_lost(const RangeSet& hosts, const Error& cause) override;
    void tree_failed(const Error& error) override;
    void output_lost(const Error& error) override { owner_.output_lost(error); }
    void stream_written(std::uint32_t job_number) override { owner_.stream_written(job_number); }
    void proxy_signalled(HostId host, int number) override { owner_.proxy_signalled(host, number); }
    void tree_gone() override;

    void add_host(HostId host, HostOpened opened);
    void check_oversubscription();
    void name_slow_hosts();

    Environment environment_;
    Options options_;
    PoolHosts hosts_;
    PoolOwner& owner_;
    std::string token_;
    std::string search_path_;
    LaunchContext context_;
    JobManager manager_;
    Leases leases_;
    Clients clients_;
    RangeSet awaited_hosts_;  ///< of the hosts that the pool began with
    RangeSet oversubscribed_;  ///< with more slots than CPUs
    bool has_failed_ = false;
    Timer slow_start_;
    Timer restart_;
};

}  // namespace iolaus::pool
