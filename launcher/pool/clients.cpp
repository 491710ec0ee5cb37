#include "launcher/pool/clients.hpp"

#include "base/job_processes.hpp"
#include "base/text.hpp"
#include "launcher/hosts/launch_host.hpp"

namespace iolaus::pool {
namespace {

/// Whoever signalled the pool may be signalling its jobs too, and many programs die on a second SIGTERM.
constexpr Duration time_for_same_signal = std::chrono::seconds(1);
/// An mpiexec that is suspended cannot end its job. Its proxies do that when the pool's proxies exit.
constexpr Duration time_to_evict = default_kill_after + std::chrono::seconds(7);

}  // namespace

Clients::Clients(LauncherCore& core, Leases& leases, const PoolHosts& hosts)
    : core_(core),
      leases_(leases),
      hosts_(hosts),
      delayed_sigterm_(core.loop(), [this] { send_evictions(); }),
      eviction_timeout_(core.loop(), [this] { on_all_gone_(); }) {}

void Clients::receive(HostId from, const PoolMessage& message) {
    if (const auto* asked = std::get_if<FromClient>(&message)) {
        std::visit([&](const auto& request) { serve({from, asked->client}, request); }, asked->request);
    } else if (const auto* gone = std::get_if<ClientGone>(&message)) {
        client_gone({from, gone->client});
    } else if (const auto* proxy = std::get_if<ProxyGone>(&message); proxy && jobs_.contains(proxy->lease)) {
        jobs_[proxy->lease].proxies.extract(from);
        release_if_gone(proxy->lease);
    }
}

/// Under Slurm the pool's first host has two proxies: one that clients reach, and one in the step, with slots.
std::optional<HostId> Clients::slots_host_of(HostId clients_host) const {
    const auto& with_slots = leases_.scheduler().table().hosts();
    if (with_slots.contains(clients_host)) return clients_host;
    planning::LaunchHost here(hosts_.hosts.at(clients_host).name,
                              {hosts_.plan.inherited.get("SLURMD_NODENAME").value_or("")});
    for (const auto& [id, host] : with_slots) {
        if (here.is_called(hosts_.hosts[id].name)) return id;
    }
    return std::nullopt;
}

void Clients::serve(Address client, const ListHosts& /*request*/) {
    HostsListed listed{.clients_host = slots_host_of(client.first), .is_default = hosts_.is_default};
    for (const auto& [id, host] : leases_.scheduler().table().hosts())
        listed.hosts.push_back({id, hosts_.hosts[id].name, host.capacity.slots, host.capacity.cpus_per_slot});
    reply(client, listed);
}

std::string Clients::explain_too_large(const ResourceRequest& resources) const {
    std::size_t cpus = 0;
    std::size_t gpus = 0;
    const auto& hosts = leases_.scheduler().table().hosts();
    for (const auto& [id, host] : hosts) {
        cpus += std::size_t{host.capacity.slots} * host.capacity.cpus_per_slot;
        gpus += host.capacity.gpus;
    }
    std::string job = counted(resources.ranks, "rank");
    std::string pool =
        fmt::format("{} on {}", counted(leases_.all_slots(), "slot"), counted(hosts.size(), "host"));
    if (resources.cpus_per_rank > 1) {
        job += " x " + counted(resources.cpus_per_rank, "CPU");
        pool += ", with " + counted(cpus, "CPU");
    }
    if (resources.gpus_per_rank > 0) {
        job += " x " + counted(resources.gpus_per_rank, "GPU");
        pool += ", with " + counted(gpus, "GPU");
    }
    if (!resources.shape.empty()) job += " on " + counted(resources.shape.size(), "host");
    return fmt::format(
        "the job is too large for the pool: {}, where the pool has {}\n"
        "start fewer ranks or a larger pool; --oversubscribe accepts it",
        job, pool);
}

void Clients::serve(Address client, const AskSlots& request) {
    if (leases_.is_closed()) return reply(client, Refused{eviction_.reason});
    if (lease_of_.contains(client)) return reply(client, Refused{"this connection has a lease already"});
    if (!request.may_oversubscribe && !leases_.scheduler().fits(request.resources))
        return reply(client, Refused{explain_too_large(request.resources)});
    const LeaseId lease =
        leases_.request({.resources = request.resources,
                         .parent = request.parent,
                         .command = request.command,
                         .host = client.first,
                         .pid = request.pid,
                         .on_answer = [this](LeaseId id, const auto& shares) { answer(id, shares); }});
    if (lease == 0) return reply(client, Refused{"the pool has lost a host that the job needs"});
    jobs_[lease].client = client;
    lease_of_[client] = lease;
}

void Clients::answer(LeaseId lease, const std::vector<Share>& shares) {
    const std::optional<Address> client = jobs_.at(lease).client;
    if (shares.empty()) return reply(client, Refused{"the pool has lost a host that the job needs"});
    Granted granted{.lease = lease,
                    .starter = hosts_.settings.starter.kind,
                    .interface = hosts_.settings.starter.interface,
                    .propagate_host_names = hosts_.settings.propagate_host_names};
    for (const Share& share : shares) {
        granted.hosts.push_back({share.host, hosts_.hosts[share.host].name, share.ranks, leases_.cpus_of(share),
                                 leases_.gpu_lists_of(share), client && share.host == client->first});
    }
    reply(client, granted);
}

void Clients::serve(Address client, const AskProxy& request) {
    if (!jobs_.contains(request.lease)) return reply(client, Refused{"the job's lease has ended"});
    for (const Share& share : leases_.scheduler().leases().at(request.lease).shares) {
        if (planning::host_key(hosts_.hosts[share.host].name) != planning::host_key(request.host)) continue;
        jobs_[request.lease].proxies.insert(share.host);
        return core_.send(share.host, PoolMessage(StartProxy{request.lease, leases_.cpus_of(share),
                                                             client.first, client.second}));
    }
    reply(client, Refused{"the pool has given this job no slots there"});
}

void Clients::reply(std::optional<Address> client, const Reply& reply) {
    if (client) core_.send(client->first, PoolMessage(ToClient{client->second, reply}));
}

void Clients::client_gone(Address client) {
    const auto entry = lease_of_.extract(client);
    if (!entry) return;
    jobs_.at(entry.mapped()).client.reset();
    release_if_gone(entry.mapped());
}

void Clients::release_if_gone(LeaseId lease) {
    const ClientJob& job = jobs_.at(lease);
    if (job.client || !job.proxies.empty()) return;
    jobs_.erase(lease);
    leases_.release(lease);
    if (jobs_.empty() && on_all_gone_) on_all_gone_();
}

void Clients::hosts_lost(const RangeSet& hosts, const Error& cause) {
    for (auto next = jobs_.begin(); next != jobs_.end();) {
        auto& [lease, job] = *next++;
        const std::vector<Share>& shares = leases_.scheduler().leases().at(lease).shares;
        if (std::any_of(shares.begin(), shares.end(),
                        [&](const Share& one) { return hosts.contains(one.host); }))
            reply(job.client, Evicted{cause.what()});
        std::erase_if(job.proxies, [&](HostId host) { return hosts.contains(host); });
        if (job.client && hosts.contains(job.client->first)) lease_of_.erase(*std::exchange(job.client, {}));
        release_if_gone(lease);
    }
}

void Clients::evict_all(const Evicted& eviction, Callback done) {
    eviction_ = eviction;
    on_all_gone_ = std::move(done);
    if (jobs_.empty()) return on_all_gone_();
    for (const auto& [lease, job] : jobs_) {
        if (!leases_.scheduler().leases().at(lease).is_granted) reply(job.client, Refused{eviction_.reason});
    }
    if (eviction.may_save) return delayed_sigterm_.start(time_for_same_signal);
    send_evictions();
    eviction_timeout_.start(time_to_evict);
}

void Clients::send_evictions() {
    for (const auto& [lease, job] : jobs_) reply(job.client, eviction_);
}

}  // namespace iolaus::pool
