#include "launcher/pool/status_service.hpp"

#include <unistd.h>

#include <algorithm>

namespace iolaus::pool {
namespace {

double seconds_since(Clock::time_point then) {
    return std::chrono::duration<double>(Clock::now() - then).count();
}

LeaseStatus::State state_of(const SlotScheduler::Lease& lease) {
    if (!lease.is_granted) return LeaseStatus::State::waiting;
    return lease.children > 0 ? LeaseStatus::State::calling : LeaseStatus::State::running;
}

}  // namespace

StatusService::StatusService(JobManager& manager, const Leases& leases, std::string title)
    : manager_(manager),
      leases_(leases),
      title_(std::move(title)),
      control_(
          manager,
          [this](std::string_view request, const auto& respond) {
              if (request != "usage") fail("it is a pool; name one of the jobs that iolaus ps lists for it");
              respond(status());
          },
          control::LaunchId::of_this_pool()) {}

void StatusService::receive(const Envelope& envelope) {
    // The pool's own messages from a host begin soon after it has joined.
    if (envelope.topic == Topic::pool) control_.extend_to_new_hosts();
    control_.receive(envelope);
}

PoolStatus StatusService::status() const {
    const std::vector<Host>& hosts = manager_.hosts();
    PoolStatus pool{.pid = getpid(),
                    .command = title_,
                    .wall = seconds_since(began_),
                    .utilisation = leases_.utilisation()};
    for (const auto& [id, host] : leases_.scheduler().table().hosts()) {
        const auto count_free = [is_paused = host.is_paused](const Units& units) {
            return is_paused ? 0 : units.count(Offer::free);
        };
        pool.hosts.push_back({hosts[id].name, host.capacity.slots, count_free(host.slots), host.capacity.gpus,
                              count_free(host.gpus)});
    }
    for (const HostId id : manager_.unusable_hosts().members()) pool.lost_hosts.push_back(hosts[id].name);

    std::multimap<std::pair<bool, LeaseId>, LeaseStatus> in_order;
    for (const auto& [id, entry] : leases_.entries()) {
        const SlotScheduler::Lease& lease = leases_.scheduler().leases().at(id);
        LeaseStatus job{.pid = entry.request.pid,
                        .state = state_of(lease),
                        .ranks = lease.resources.ranks,
                        .seconds = seconds_since(entry.since),
                        .command = entry.request.command};
        for (const Share& share : lease.shares) job.hosts.push_back(hosts[share.host].name);
        in_order.emplace(std::pair(!lease.is_granted, lease.order), std::move(job));
    }
    for (auto& [order, job] : in_order) pool.jobs.push_back(std::move(job));
    return pool;
}

}  // namespace iolaus::pool
