// The seam between the core of mpiexec, which runs jobs, and the services beside it.
#pragma once

#include <map>

#include "base/error.hpp"
#include "base/event_loop.hpp"
#include "launcher/options/options.hpp"
#include "tree/envelope.hpp"

namespace iolaus {

/// What a service may ask of mpiexec.
class LauncherCore : public MessageSender {
public:
    virtual EventLoop& loop() = 0;
    virtual const Options& options() const = 0;
    /// By HostId.
    virtual const std::vector<Host>& hosts() const = 0;
    virtual const std::map<JobId, JobPlan>& plans() const = 0;
    /// The hosts whose proxies have joined and are not lost: those that will answer a question.
    virtual const RangeSet& live_hosts() const = 0;

    /// A message on stderr. Each of its lines follows "mpiexec: ". A repeated message is dropped.
    virtual void say(const std::string& text) = 0;
    /// Ends every job, with this as the verdict unless there is an earlier one.
    virtual void fail(const Error& error) = 0;
    // Text as it is.
    virtual void write_stdout(const std::string& text) = 0;
    virtual void write_stderr(const std::string& text) = 0;

protected:
    ~LauncherCore() = default;
};

/// The hooks are listed in the order in which a job meets them. Making a service must cost next to
/// nothing; throwing Error from its constructor refuses the launch.
class LauncherService {
public:
    virtual ~LauncherService() = default;

    /// Every host has passed its checks, and no rank has started. Throwing Error refuses the job.
    virtual void review(const JobPlan& /*plan*/) {}
    /// The host's ranks run. The pids are in the order of the ranks.
    virtual void started(const JobPlan& /*plan*/, HostId /*host*/, const std::vector<int>& /*pids*/) {}
    virtual void all_started(const JobPlan& /*plan*/) {}
    /// The time limit has come. The ranks are ended once `proceed` is called, which must be soon.
    virtual void time_is_up(const Callback& proceed) { proceed(); }
    /// The host's ranks have ended, with these wait statuses, in the order of the ranks.
    virtual void ended(const JobPlan& /*plan*/, HostId /*host*/, const std::vector<int>& /*statuses*/) {}
    virtual void host_lost(HostId /*host*/) {}
    /// The proxies are gone, and mpiexec will exit with `status`. Throwing Error turns a 0 into its status.
    virtual void conclude(int /*status*/) {}

    /// Every envelope for mpiexec is offered to every service, which picks out its own topic.
    virtual void receive(const Envelope& /*envelope*/) {}
};

}  // namespace iolaus
