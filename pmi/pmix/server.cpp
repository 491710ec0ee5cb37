#include "pmi/pmix/server.hpp"

#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace iolaus::pmix {

Server& Server::instance() {
    static Server server;
    return server;
}

void Server::send(const FromServer& message) const {
    if (write_all(channel, frame(wire::encode(message))) != 0) _exit(0);
}

void Server::send_to_peers(RangeSet to, const ToServer& message) const {
    send(PeerMessage{std::move(to), wire::encode(message)});
}

RequestId Server::expect_reply(OnReply on_reply) {
    awaited_.emplace(++last_request_, std::move(on_reply));
    return last_request_;
}

RequestId Server::ask(ProxyRequest::Body request, OnReply on_reply) {
    const RequestId id = expect_reply(std::move(on_reply));
    send(ProxyRequest{id, std::move(request)});
    return id;
}

void Server::receive(Reply& reply) {
    if (const auto entry = awaited_.extract(reply.request)) entry.mapped()(reply);
}

const Job* Server::find_job(std::string_view name) const {
    for (const auto& [id, job] : jobs) {
        if (job.name == name) return &job;
    }
    return nullptr;
}

std::optional<Process> Server::process_of(const pmix_proc_t& proc) const {
    const Job* job = find_job(proc.nspace);
    if (job == nullptr || proc.rank >= job->size) return std::nullopt;
    return Process{job->id, proc.rank};
}

pmix_proc_t Server::proc_of(Process process) const {
    const auto job = jobs.find(process.job);
    return make_proc(job == jobs.end() ? "" : job->second.name, process.rank);
}

void give_up(const std::string& reason) {
    write_all(STDERR_FILENO, reason + "\n");
    _exit(exit_status::refused);
}

pmix_status_t status_of(Outcome outcome, pmix_status_t failure) {
    if (outcome == Outcome::done) return PMIX_SUCCESS;
    return outcome == Outcome::timed_out ? PMIX_ERR_TIMEOUT : failure;
}

void call_library(const std::function<pmix_status_t(pmix_op_cbfunc_t, void*)>& call,
                  std::function<void(pmix_status_t)> done) {
    using Done = decltype(done);
    const pmix_op_cbfunc_t complete = [](pmix_status_t status, void* context) {
        const std::unique_ptr<Done> kept(static_cast<Done*>(context));
        (*kept)(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status);
    };
    auto* context = new Done(std::move(done));
    if (const pmix_status_t status = call(complete, context); status != PMIX_SUCCESS) complete(status, context);
}

// libpmix has no call for this, but deregistering an empty list of resources only runs the callback there.
void run_on_library_thread(std::function<void()> task) {
    call_library(
        [](auto done, void* context) { return PMIx_server_deregister_resources(nullptr, 0, done, context); },
        [task = std::move(task)](pmix_status_t status) {
            if (status != PMIX_SUCCESS) give_up("libpmix has stopped");
            task();
        });
}

}  // namespace iolaus::pmix
