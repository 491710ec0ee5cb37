// Reads the stacks of a job's processes that crash on this host; see proxy/preload/crash_protocol.hpp.
#pragma once

#include <set>

#include "base/acceptor.hpp"
#include "base/worker.hpp"
#include "proxy/host_job.hpp"
#include "proxy/insight/stack_snapshot.hpp"

namespace iolaus::insight {

class CrashWatch {
public:
    /// `tracer` runs all that uses ptrace, since a thread can have only one tracer.
    /// If crashes cannot be watched the job runs anyway, and a rank that crashes gets the reason.
    CrashWatch(ProxyCore& core, HostJob& job, Worker& tracer);

    void setup_rank(RankLaunch& launch) const;
    /// Says why there is no stack, if the rank crashed without telling us.
    void exited(const LocalRank& rank);

private:
    struct WaitingProcess {
        CrashedProcess crash;
        Fd connection;  ///< closing it lets the process die
    };

    void accept(Fd connection);
    const LocalRank* owner_of(pid_t process) const;
    void read_stacks();

    HostJob& job_;
    Worker& tracer_;
    std::string library_;
    std::string socket_name_;
    std::string obstacle_;  ///< why nothing is preloaded
    std::optional<Acceptor> listener_;
    std::vector<WaitingProcess> waiting_;
    bool is_reading_ = false;
    std::vector<Fd> later_threads_;  ///< of processes that have crashed already, kept until the stacks are read
    std::map<RankId, std::set<pid_t>> crashed_;
};

}  // namespace iolaus::insight
