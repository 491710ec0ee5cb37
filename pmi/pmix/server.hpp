// What the upcalls of libpmix share. It is used on the library's thread only, and so needs no lock.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "pmi/pmix/info.hpp"
#include "pmi/pmix/protocol.hpp"

namespace iolaus::pmix {

/// All that the server keeps about a job, so that none of it outlives the job.
struct RegisteredJob : Job {
    RangeSet dead_ranks;
    /// Node ranks number the processes of all jobs on a host. These are the job's, by host.
    std::map<HostId, RangeSet> node_ranks;
    std::map<RankId, std::set<std::string>> published_names;
};

class Server {
public:
    using OnReply = std::function<void(Reply&)>;

    /// It is a singleton because upcalls carry no context pointer.
    static Server& instance();

    int channel = -1;
    Start start;
    std::map<JobId, RegisteredJob> jobs;
    std::map<std::string, std::vector<pmix_proc_t>> groups;  ///< those that have a member on this host

    /// Blocks while the proxy does not read, and ends the process if the proxy is gone.
    void send(const FromServer& message) const;
    void send_to_peers(RangeSet to, const ToServer& message) const;
    RequestId expect_reply(OnReply on_reply);
    RequestId ask(ProxyRequest::Body request, OnReply on_reply);
    void receive(Reply& reply);

    const Job* find_job(std::string_view name) const;
    /// Returns nothing for a wildcard, or for a rank of a job that is not registered.
    std::optional<Process> process_of(const pmix_proc_t& proc) const;
    pmix_proc_t proc_of(Process process) const;

private:
    RequestId last_request_ = 0;
    std::unordered_map<RequestId, OnReply> awaited_;
};

/// Ends the process. The proxy shows the reason, as the last line of our stderr.
[[noreturn]] void give_up(const std::string& reason);

pmix_status_t status_of(Outcome outcome, pmix_status_t failure = PMIX_ERROR);

/// Makes a non-blocking libpmix call. `call` is given the callback and its data, to pass to the library. `done`
/// is called once with the result, and should capture whatever must live until then.
void call_library(const std::function<pmix_status_t(pmix_op_cbfunc_t, void*)>& call,
                  std::function<void(pmix_status_t)> done);

/// Queues the task on the library's thread, behind all earlier calls. Any thread may call this.
void run_on_library_thread(std::function<void()> task);

}  // namespace iolaus::pmix
