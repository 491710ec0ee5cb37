// Moving ranks' data between hosts: fences, connect and disconnect, and direct modex.
#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

std::map<RequestId, Gather> open_gathers;  // kept, to be entered again if a host drops out

/// A host whose members have all died would never enter the fence.
RangeSet hosts_of_living(const Members& members) {
    RangeSet hosts;
    for (const auto& [id, ranks] : members) {
        const auto job = Server::instance().jobs.find(id);
        if (job == Server::instance().jobs.end()) continue;
        RangeSet living = ranks;
        living.remove(job->second.dead_ranks);
        for (const auto& [host, node] : job->second.nodes) {
            if (!node.ranks.intersection(living).empty()) hosts.add(host);
        }
    }
    return hosts;
}

void hand_over_modex(Reply& reply, pmix_modex_cbfunc_t callback, void* context) {
    auto* kept = new std::string(std::move(reply.data));
    const auto release = [](void* released) { delete static_cast<std::string*>(released); };
    callback(status_of(reply.outcome, PMIX_ERR_NOT_FOUND), kept->empty() ? nullptr : kept->data(), kept->size(),
             context, release, kept);
}

/// The set has one member.
RangeSet host_of(Process process) {
    for (const auto& [host, node] : Server::instance().jobs.at(process.job).nodes) {
        if (node.ranks.contains(process.rank)) return {host};
    }
    return {};
}

}  // namespace

pmix_status_t on_fence(const pmix_proc_t* procs, std::size_t count, const pmix_info_t* /*info*/,
                       std::size_t /*info_count*/, char* data, std::size_t size, pmix_modex_cbfunc_t callback,
                       void* context) {
    const std::unique_ptr<char, void (*)(void*)> owned(data, std::free);  // libpmix leaves freeing it to us
    const auto members = members_of({procs, count});
    if (!members) return PMIX_ERR_BAD_PARAM;
    gather("fence", *members, size == 0 ? "" : std::string(data, size),
           [=](Reply& reply) { hand_over_modex(reply, callback, context); });
    return PMIX_SUCCESS;
}

/// Every server knows every job already, so connecting and disconnecting are just barriers.
pmix_status_t on_connect_or_disconnect(const pmix_proc_t* procs, std::size_t count, const pmix_info_t* /*info*/,
                                       std::size_t /*info_count*/, pmix_op_cbfunc_t callback, void* context) {
    const auto members = members_of({procs, count});
    if (!members) return PMIX_ERR_BAD_PARAM;
    gather("connect", *members, "", [=](const Reply& reply) { callback(status_of(reply.outcome), context); });
    return PMIX_SUCCESS;
}

pmix_status_t on_direct_modex(const pmix_proc_t* proc, const pmix_info_t* info, std::size_t info_count,
                              pmix_modex_cbfunc_t callback, void* context) {
    Server& server = Server::instance();
    const RequestId request =
        server.expect_reply([=](Reply& reply) { hand_over_modex(reply, callback, context); });
    const auto owner = server.process_of(*proc);
    if (!owner || server.jobs.at(owner->job).dead_ranks.contains(owner->rank)) {
        // Returning an error would leave the rank waiting.
        run_on_library_thread(
            [refusal = Reply{request, Outcome::failed, ""}]() mutable { Server::instance().receive(refusal); });
        return PMIX_SUCCESS;
    }
    server.send_to_peers(host_of(*owner), Fetch{server.start.host, request, *owner});
    if (const auto limit = time_limit_of({info, info_count})) server.send(ProxyRequest{request, Alarm{*limit}});
    return PMIX_SUCCESS;
}

std::optional<Members> members_of(std::span<const pmix_proc_t> procs) {
    const Server& server = Server::instance();
    Members members;
    for (const pmix_proc_t& proc : procs) {
        const Job* job = server.find_job(proc.nspace);
        if (job == nullptr) return std::nullopt;
        const bool means_peers = proc.rank == PMIX_RANK_LOCAL_PEERS || proc.rank == PMIX_RANK_LOCAL_NODE;
        if (proc.rank < job->size) {
            members[job->id].add(proc.rank);
        } else if (proc.rank == PMIX_RANK_WILDCARD) {
            members[job->id].add(0, job->size - 1);
        } else if (means_peers && job->nodes.contains(server.start.host)) {
            members[job->id].add(job->nodes.at(server.start.host).ranks);
        } else {
            return std::nullopt;
        }
    }
    return members;
}

void gather(const std::string& kind, const Members& members, std::string data, Server::OnReply done) {
    Gather request{kind, members, hosts_of_living(members), std::move(data)};
    for (const auto& [job, ranks] : members) request.name += fmt::format(" {}:{}", job, ranks.text());
    const RequestId id = Server::instance().ask(request, [done = std::move(done)](Reply& reply) {
        open_gathers.erase(reply.request);
        done(reply);
    });
    open_gathers.emplace(id, std::move(request));
}

/// Every host hears of the death, and enters the same smaller fence.
void stop_waiting_for(Process dead) {
    const auto job = Server::instance().jobs.find(dead.job);
    if (job == Server::instance().jobs.end()) return;
    job->second.dead_ranks.add(dead.rank);
    for (auto& [id, request] : open_gathers) {
        const RangeSet hosts = hosts_of_living(request.members);
        if (std::exchange(request.hosts, hosts) != hosts) Server::instance().send(ProxyRequest{id, request});
    }
}

/// The library answers once the rank has committed its data.
void serve_fetch(const Fetch& fetch) {
    const pmix_dmodex_response_fn_t answer = [](pmix_status_t status, char* data, std::size_t size,
                                                void* context) {
        const std::unique_ptr<Fetch> served(static_cast<Fetch*>(context));
        const Outcome outcome = status == PMIX_SUCCESS ? Outcome::done : Outcome::failed;
        Server::instance().send_to_peers(
            {served->asker}, Reply{served->request, outcome, size == 0 ? "" : std::string(data, size)});
    };
    const pmix_proc_t owner = Server::instance().proc_of(fetch.owner);
    auto* context = new Fetch(fetch);
    // libpmix would keep a request for an ended job for ever.
    const bool is_known = Server::instance().jobs.contains(fetch.owner.job);
    const pmix_status_t status =
        is_known ? PMIx_server_dmodex_request(&owner, answer, context) : PMIX_ERR_NOT_FOUND;
    if (status != PMIX_SUCCESS) answer(status, nullptr, 0, context);
}

}  // namespace iolaus::pmix
