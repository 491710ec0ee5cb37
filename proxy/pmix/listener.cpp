#include "proxy/pmix/listener.hpp"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/log.hpp"
#include "proxy/host_job.hpp"
#include "proxy/pmix/job_description.hpp"

namespace iolaus::pmix {
namespace {

/// Anyone on this host can connect and say nothing. Beyond one for each rank, the oldest make room.
constexpr std::size_t spare_strangers = 64;

/// A rank's next program is held while a neighbour's last one is still connected, since the library would
/// count that one's leaving against the new program's fence. A client calls again after four seconds.
constexpr std::chrono::seconds longest_hold(3);

std::size_t count_local_ranks(ProxyCore& core) {
    std::size_t count = 0;
    for (const auto& [id, job] : core.jobs()) count += job->ranks.size();
    return count;
}

LocalRank* find_greeter(ProxyCore& core, const Greeting& greeting) {
    for (const auto& [id, job] : core.jobs()) {
        if (namespace_of(job->plan) == greeting.job_name) return job->find(greeting.rank);
    }
    return nullptr;
}

bool has_loopback(int any_socket) {
    ifreq interface {};
    std::string_view("lo").copy(interface.ifr_name, IFNAMSIZ - 1);
    return ioctl(any_socket, SIOCGIFFLAGS, &interface) != 0 || (interface.ifr_flags & IFF_UP) != 0;
}

}  // namespace

PmixListener::PmixListener(ProxyCore& core, Callback on_client)
    : core_(core),
      on_client_(std::move(on_client)),
      timeout_(core.loop(), [this] { admit_waiting(/*overdue=*/true); }),
      listener_(core.loop(), ListenOn::loopback, 0, [this](Fd socket) { accept(std::move(socket)); }) {
    // Listening on it may succeed all the same.
    if (!has_loopback(listener_.fd())) fail("the loopback interface is down");
}

void PmixListener::open(JobId job, std::uint16_t library_port) {
    open_jobs_[job] = library_port;
    admit_waiting();
}

void PmixListener::close(JobId job) {
    open_jobs_.erase(job);
    std::erase_if(clients_, [&](const auto& client) {
        if (client.second.rank->job.plan.id != job) return false;
        waiting_.erase(client.first);
        return true;
    });
}

std::set<std::string> PmixListener::client_versions(const Members& members) const {
    std::set<std::string> versions;
    for (const auto& [connection_id, client] : clients_) {
        const auto ranks = members.find(client.rank->job.plan.id);
        if (ranks != members.end() && ranks->second.contains(client.rank->id)) versions.insert(client.version);
    }
    return versions;
}

void PmixListener::accept(Fd socket) {
    if (unidentified_.size() >= count_local_ranks(core_) + spare_strangers)
        unidentified_.erase(unidentified_.begin());
    const ConnectionId connection_id = ++last_connection_id_;
    Relay::Events events{
        .greeted = [this, connection_id](const Greeting& greeting) { identify(connection_id, greeting); },
        .began = [this, connection_id] { begin(connection_id); },
        .ended = [this, connection_id](Relay::Side side) { remove(connection_id, side); }};
    unidentified_[connection_id] = std::make_unique<Relay>(core_.loop(), std::move(socket), std::move(events));
}

void PmixListener::identify(ConnectionId connection_id, const Greeting& greeting) {
    auto relay = std::move(unidentified_.extract(connection_id).mapped());
    LocalRank* rank = find_greeter(core_, greeting);
    if (rank == nullptr) return core_.loop().dispose(std::move(relay));
    trace("rank {} calls with PMIx {}", rank->id, greeting.version);
    clients_[connection_id] = {std::move(relay), rank, greeting.version, rank->mpi_programs};
    waiting_.insert(connection_id);
    on_client_();
    admit_waiting();
}

void PmixListener::begin(ConnectionId connection_id) {
    PmixClient& client = clients_.at(connection_id);
    client.began = true;
    HostJob::of(*client.rank).rank_initialised(*client.rank);
}

void PmixListener::remove(ConnectionId connection_id, Relay::Side ended_by) {
    if (auto unidentified = unidentified_.extract(connection_id)) {
        return core_.loop().dispose(std::move(unidentified.mapped()));
    }
    PmixClient gone = std::move(clients_.extract(connection_id).mapped());
    waiting_.erase(connection_id);
    core_.loop().dispose(std::move(gone.relay));
    const bool has_successor = gone.rank->mpi_programs > gone.earlier_programs + 1;
    // Where the library hung up, it has most likely died, and the rank is not to blame.
    if (gone.began && ended_by == Relay::Side::client && !has_successor)
        HostJob::of(*gone.rank).rank_disconnected(*gone.rank);
    admit_waiting();
}

bool PmixListener::follows_connected_program(const PmixClient& next) const {
    if (next.earlier_programs == 0) return false;
    return std::any_of(clients_.begin(), clients_.end(), [&](const auto& entry) {
        const PmixClient& other = entry.second;
        return other.began && &other.rank->job == &next.rank->job &&
               other.earlier_programs < next.earlier_programs;
    });
}

void PmixListener::admit_waiting(bool overdue) {
    bool holds_any = false;
    std::erase_if(waiting_, [&](ConnectionId connection_id) {
        const PmixClient& client = clients_.at(connection_id);
        const auto job = open_jobs_.find(client.rank->job.plan.id);
        if (job == open_jobs_.end()) return false;
        if (!overdue && follows_connected_program(client)) {
            holds_any = true;
            return false;
        }
        try {
            client.relay->connect_to_library(job->second);
        } catch (const Error& error) {
            core_.fail(Error(fmt::format("{}: {}", core_.host().name, error.what())));
        }
        return true;
    });
    if (!holds_any) {
        timeout_.stop();
    } else if (!timeout_.active()) {
        timeout_.start(longest_hold);
    }
}

}  // namespace iolaus::pmix
