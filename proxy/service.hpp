// The interface between the core of a proxy, which runs ranks, and the services that it offers them.
#pragma once

#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "pmi/fence_data.hpp"
#include "proxy/local_job.hpp"
#include "tree/envelope.hpp"

namespace iolaus {

class HostJob;
using HostJobs = std::map<JobId, std::shared_ptr<HostJob>>;

/// What a service may ask of its proxy. What concerns one job is asked of its HostJob.
class ProxyCore : public MessageSender {
public:
    virtual EventLoop& loop() = 0;
    virtual Children& children() = 0;
    virtual ScratchDirectory& scratch() = 0;
    virtual const TreeSettings& settings() const = 0;
    virtual HostId host_id() const = 0;
    virtual const Host& host() const = 0;
    /// The jobs that have ranks here, from the end of their checks until they have ended on every host.
    virtual const HostJobs& jobs() const = 0;

    /// A warning or notice on mpiexec's stderr. The same text from many hosts appears once.
    virtual void say(const std::string& text) = 0;
    /// Reports a failure of something that this host's jobs share.
    virtual void fail(const Error& error) = 0;

    /// Enters this host into a fence of `hosts`, all of which use the same `name`. `done` gets every
    /// host's data, joined in no particular order. Fences of one name complete in the order entered.
    virtual void fence(const std::string& name, const RangeSet& hosts, std::string data,
                       std::function<void(FenceData)> done) = 0;

protected:
    ~ProxyCore() = default;
};

/// A rank about to start. The core has filled it in, and services add to it.
struct RankLaunch {
    SpawnSpec spec;
    Fd channel;  ///< becomes spec.channel, and is closed once the rank has it
};

/// A service's state and hooks for one job. The HostJob owns it. The hooks are listed in the order of calling.
class HostJobPart {
public:
    virtual ~HostJobPart() = default;

    /// The job's checks. Only this hook runs on the worker thread. It may block on files, and must touch only
    /// this part and the job's plan, apps and ranks. Jobs are checked one at a time. Throwing Error refuses the
    /// job on every host.
    virtual void check() {}
    /// The checks have passed on this host. What is sent from here reaches mpiexec before it reviews the job.
    virtual void checked() {}
    /// Throwing Error fails the job.
    virtual void setup_rank(LocalRank& /*rank*/, RankLaunch& /*launch*/) {}
    virtual void started() {}
    /// The rank has begun an MPI program: PMI or PMIx has just heard from it.
    virtual void initialised(LocalRank& /*rank*/) {}
    /// The rank's exit is recorded but not yet reported, so read its last request now.
    virtual void exited(LocalRank& /*rank*/) {}
    /// All the job's ranks on this host have exited, or will never start.
    virtual void reaped() {}
    /// Under -disable-auto-cleanup, a rank on any host has failed and the others go on.
    virtual void peer_died(RankId /*rank*/) {}
    /// The job is about to be destroyed, so no pointer to it or its ranks may be kept.
    /// This is called only if checked() was.
    virtual void ended() {}

    /// Every envelope for the job is offered to each of its parts, which picks out its own topic.
    virtual void receive(const Envelope& /*envelope*/) {}
};

/// It lives as long as the proxy. Its constructor must be cheap.
class ProxyService {
public:
    virtual ~ProxyService() = default;

    /// Returns the service's part in a job that is about to be checked, or null if it has none.
    virtual std::unique_ptr<HostJobPart> attach(HostJob& job) = 0;
    /// A process below the proxy is a zombie and is about to be reaped. It may be an orphan.
    virtual void before_reaping(pid_t /*pid*/) {}
    /// All jobs have ended. The proxy stays, with its links, until `done` is called or mpiexec is out of reach.
    virtual void prepare_to_finish(const Callback& done) { done(); }
    /// Every service has finished prepare_to_finish(). Messages sent from here still reach mpiexec.
    virtual void finish() {}

    /// Every envelope that names no job is offered to every service, which picks out its own topic.
    virtual void receive(const Envelope& /*envelope*/) {}
};

using ProxyServices = std::vector<std::unique_ptr<ProxyService>>;

}  // namespace iolaus
