// The interface between the core of mpiexec, which runs jobs, and the services beside it.
#pragma once

#include <map>
#include <memory>

#include "base/error.hpp"
#include "base/event_loop.hpp"
#include "launcher/options/options.hpp"
#include "tree/envelope.hpp"

namespace iolaus {

class Job;
using Jobs = std::map<JobId, std::unique_ptr<Job>>;

/// What a service may ask of mpiexec.
class LauncherCore : public MessageSender {
public:
    virtual EventLoop& loop() = 0;
    virtual const Options& options() const = 0;
    /// By HostId.
    virtual const std::vector<Host>& hosts() const = 0;
    /// A job is removed soon after it has ended.
    virtual const Jobs& jobs() const = 0;
    /// The hosts whose proxies have joined and are not lost.
    virtual const RangeSet& live_hosts() const = 0;

    /// Prints a warning or notice on stderr, with "mpiexec: " before each line. It is dropped if it repeats an
    /// earlier one, and under -q.
    virtual void say(const std::string& text) = 0;
    /// Reports a failure of something that all jobs share. To end one job, use Job::fail().
    virtual void fail(const Error& error) = 0;
    // These write the text as it is.
    virtual void write_stdout(const std::string& text) = 0;
    virtual void write_stderr(const std::string& text) = 0;

protected:
    ~LauncherCore() = default;
};

/// A service's state and hooks for one job. The job owns it. The hooks are listed in the order of calling.
class JobPart {
public:
    virtual ~JobPart() = default;

    /// While this is true, the hosts are not asked to check the job. Call Job::check_when_ready() when it ends.
    virtual bool holds_checks() const { return false; }
    /// Every host has passed its checks, and no rank has started. Throwing Error refuses the job.
    virtual void review() {}
    /// The host's ranks have started. The pids are in the order of the ranks.
    virtual void started(HostId /*host*/, const std::vector<int>& /*pids*/) {}
    virtual void all_started() {}
    /// Under -disable-auto-cleanup, a rank has failed and the others go on.
    virtual void rank_failed(RankId /*rank*/) {}
    /// The host's ranks have exited, with these wait statuses, in the order of the ranks.
    virtual void reaped(HostId /*host*/, const std::vector<int>& /*statuses*/) {}
    /// The job has ended, or was refused, and is about to be destroyed.
    virtual void ended() {}

    /// Every envelope for the job is offered to each of its parts, which picks out its own topic.
    virtual void receive(const Envelope& /*envelope*/) {}
};

/// Thrown from LauncherService::conclude(), it replaces even the status of a job that has failed.
class OverridingError : public Error {
public:
    using Error::Error;
};

/// It lives as long as mpiexec. Its constructor must be cheap; throwing Error there refuses the launch.
class LauncherService {
public:
    virtual ~LauncherService() = default;

    /// Returns the service's part in a new job, or null if it has none.
    virtual std::unique_ptr<JobPart> attach(Job& /*job*/) { return nullptr; }
    /// The time limit has come. The ranks are ended once `proceed` is called, which must be soon.
    virtual void time_is_up(const Callback& proceed) { proceed(); }
    /// A repeated Ctrl-C: the user wants mpiexec to end without delay.
    virtual void interrupted_again() {}
    virtual void host_joined(HostId /*host*/) {}
    virtual void host_lost(HostId /*host*/) {}
    /// The proxies are gone, and mpiexec will exit with `status`. Throwing Error turns a 0 into its status.
    virtual void conclude(int /*status*/) {}

    /// Every envelope that names no job is offered to every service, which picks out its own topic.
    virtual void receive(const Envelope& /*envelope*/) {}
};

using LauncherServices = std::vector<std::unique_ptr<LauncherService>>;

}  // namespace iolaus
