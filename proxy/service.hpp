// The seam between the core of a proxy, which runs ranks, and the services that it offers them.
#pragma once

#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "proxy/local_job.hpp"
#include "tree/envelope.hpp"

namespace iolaus {

struct OutputUsage {
    std::uint64_t bytes = 0;
    Duration paused{};  ///< how long output waited for a slow reader
};

/// What a service may ask of its proxy.
class ProxyCore : public MessageSender {
public:
    virtual EventLoop& loop() = 0;
    virtual Children& children() = 0;
    virtual ScratchFolder& scratch() = 0;
    virtual const LaunchSettings& settings() const = 0;
    virtual HostId host_id() const = 0;
    virtual const Host& host() const = 0;
    /// Every job prepared since this host joined, with or without ranks here.
    virtual std::map<JobId, LocalJob>& jobs() = 0;

    /// A line on mpiexec's stderr, after "mpiexec: ". The same text from many hosts appears once.
    virtual void say(const std::string& text) = 0;
    /// Ends every job, with this as the verdict unless there is an earlier one.
    virtual void fail(const Error& error) = 0;
    /// Sends text on the rank's behalf to where its stderr goes.
    virtual void write_stderr(LocalRank& rank, std::string_view text) = 0;
    virtual OutputUsage output_usage(const LocalRank& rank) const = 0;

    // What PMI and PMIx learn of a rank.
    virtual void rank_initialised(LocalRank& rank) = 0;
    virtual void rank_finalized(LocalRank& rank) = 0;
    virtual void rank_aborted(LocalRank& rank, int code) = 0;
    /// Its connection closed. That is a failure only if it has not finalized. For a singleton, it is the exit.
    virtual void rank_disconnected(LocalRank& rank) = 0;

    /// Enters this host into a fence of `hosts`, all of which use the same `name`. `done` gets every
    /// host's data, joined in no particular order. Fences of one name complete in the order entered.
    virtual void fence(const std::string& name, const RangeSet& hosts, std::string data,
                       std::function<void(std::string_view)> done) = 0;
    /// `done` is called when all the new ranks run, or when none will.
    virtual void spawn(const SpawnRequest& request, std::function<void(const SpawnResult&)> done) = 0;

protected:
    ~ProxyCore() = default;
};

/// A rank about to start. The core has filled it in, and services add to it.
struct RankLaunch {
    SpawnSpec spec;
    Fd channel;  ///< becomes spec.channel, and is closed once the rank has it
};

/// The hooks are listed in the order in which a job meets them. Making a service must cost nothing.
class ProxyService {
public:
    virtual ~ProxyService() = default;

    /// Phase one, on every host. Throwing Error refuses the job on all hosts.
    /// What is sent to mpiexec from here arrives before it reviews the job.
    virtual void prepare(LocalJob& /*job*/) {}
    /// Throwing Error fails the job.
    virtual void setup_rank(LocalRank& /*rank*/, RankLaunch& /*launch*/) {}
    virtual void started(LocalJob& /*job*/) {}
    /// It has begun an MPI program: PMI or PMIx has just heard from it.
    virtual void initialised(LocalRank& /*rank*/) {}
    /// A process below the proxy is a zombie and is about to be reaped. It may be an orphan.
    virtual void before_reaping(pid_t /*pid*/) {}
    /// Its exit is recorded and not yet judged: the time to read its last request.
    virtual void exited(LocalRank& /*rank*/) {}
    /// None of its ranks runs here any more, or ever will.
    virtual void job_ended(LocalJob& /*job*/) {}
    /// Under -disable-auto-cleanup, a rank on any host has failed and the others go on.
    virtual void peer_died(LocalJob& /*job*/, RankId /*rank*/) {}
    /// All jobs are over and their output is read. What is sent from here still reaches mpiexec.
    virtual void finish() {}

    /// Every envelope for this host is offered to every service, which picks out its own topic.
    virtual void receive(const Envelope& /*envelope*/) {}
};

}  // namespace iolaus
