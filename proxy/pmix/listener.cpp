#include "proxy/pmix/listener.hpp"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/log.hpp"
#include "proxy/host_job.hpp"
#include "proxy/pmi/descriptor_shortage.hpp"
#include "proxy/pmi/second_program.hpp"
#include "proxy/pmix/job_description.hpp"

namespace iolaus::pmix {
namespace {

/// Anyone on this host can connect and send nothing. We keep this many such connections beyond one for each
/// rank.
constexpr std::size_t spare_connections = 64;

/// A rank's next program is delayed while another rank's previous one is still connected, or libpmix would fail
/// the new program's fence when that one exits. Clients reconnect if they wait for four seconds.
constexpr std::chrono::seconds longest_hold(3);

std::size_t count_local_ranks(ProxyCore& core) {
    std::size_t count = 0;
    for (const auto& [id, job] : core.jobs()) count += job->ranks.size();
    return count;
}

LocalRank* find_greeting_rank(ProxyCore& core, const Greeting& greeting) {
    for (const auto& [id, job] : core.jobs()) {
        if (namespace_of(job->plan) == greeting.job_name) return job->find(greeting.rank);
    }
    return nullptr;
}

Fd listen_on_loopback() {
    Fd socket = listen_tcp(ListenOn::loopback, 0);
    // Listening succeeds even if the interface is down.
    ifreq interface {};
    std::string_view("lo").copy(interface.ifr_name, IFNAMSIZ - 1);
    if (ioctl(socket.get(), SIOCGIFFLAGS, &interface) == 0 && (interface.ifr_flags & IFF_UP) == 0)
        fail("the loopback interface is down");
    return socket;
}

}  // namespace

PmixListener::PmixListener(ProxyCore& core, OnClient on_client)
    : core_(core),
      on_client_(std::move(on_client)),
      hold_timer_(core.loop(), [this] { admit_waiting(/*overdue=*/true); }),
      unidentified_(core.loop(), listen_on_loopback(), {},
                    [this](ClientId id, Fd socket) { return accept(id, std::move(socket)); }) {
    unidentified_.on_no_descriptor = [this] { core_.fail(descriptor_shortage(core_, "PMIx")); };
}

void PmixListener::open(JobId job) {
    open_jobs_.add(job);
    admit_waiting();
}

void PmixListener::close(JobId job) {
    open_jobs_.remove({job});
    std::erase_if(clients_, [&](const auto& client) {
        if (client.second.rank->job.plan.id != job) return false;
        waiting_.erase(client.first);
        return true;
    });
}

std::set<std::string> PmixListener::client_versions(const Members& members) const {
    std::set<std::string> versions;
    for (const auto& [id, client] : clients_) {
        const auto ranks = members.find(client.rank->job.plan.id);
        if (ranks != members.end() && ranks->second.contains(client.rank->id)) versions.insert(client.version);
    }
    return versions;
}

std::unique_ptr<Relay> PmixListener::accept(ClientId id, Fd socket) {
    unidentified_.set_most_clients(count_local_ranks(core_) + spare_connections);
    Relay::Events events{.greeted = [this, id](const Greeting& greeting) { identify(id, greeting); },
                         .began = [this, id] { begin(id); },
                         .ended = [this, id](Relay::Side side) { remove(id, side); }};
    return std::make_unique<Relay>(core_.loop(), std::move(socket), std::move(events));
}

void PmixListener::identify(ClientId id, const Greeting& greeting) {
    LocalRank* rank = find_greeting_rank(core_, greeting);
    if (rank == nullptr || unidentified_.find(id) == nullptr) return unidentified_.drop(id);
    trace("rank {} connects with PMIx {}", rank->id, greeting.version);
    check_pmix_client(core_, *rank);
    rank->has_pmix_client = rank->has_used_pmix = true;
    clients_[id] = {unidentified_.release(id), rank, greeting.version, rank->mpi_programs};
    waiting_.insert(id);
    on_client_(*rank, greeting.version);
    admit_waiting();
}

void PmixListener::begin(ClientId id) {
    PmixClient& client = clients_.at(id);
    client.began = true;
    HostJob::of(*client.rank).rank_initialised(*client.rank);
    admit_waiting();  // libpmix has taken this client from its queue
}

void PmixListener::remove(ClientId id, Relay::Side ended_by) {
    if (ended_by == Relay::Side::library) on_library_hangup();
    auto entry = clients_.extract(id);
    if (!entry) return unidentified_.drop(id);
    PmixClient& gone = entry.mapped();
    LocalRank& rank = *gone.rank;
    waiting_.erase(id);
    core_.loop().dispose(std::move(gone.relay));
    const auto is_of_rank = [&](const auto& other) { return other.second.rank == &rank; };
    rank.has_pmix_client = rank.has_pmix_client && std::any_of(clients_.begin(), clients_.end(), is_of_rank);
    const bool has_successor = rank.mpi_programs > gone.earlier_programs + 1;
    // If libpmix closed the connection, it has most likely died, and the rank is not to blame.
    if (gone.began && ended_by == Relay::Side::client && !has_successor)
        HostJob::of(rank).rank_disconnected(rank);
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
    std::erase_if(waiting_, [&](ClientId id) {
        const PmixClient& client = clients_.at(id);
        if (!open_jobs_.contains(client.rank->job.plan.id)) return false;
        const bool is_held = !overdue && follows_connected_program(client);
        holds_any |= is_held;
        return !is_held && connect(client);
    });
    if (!holds_any) {
        hold_timer_.stop();
    } else if (!hold_timer_.active()) {
        hold_timer_.start(longest_hold);
    }
}

bool PmixListener::connect(const PmixClient& client) {
    HostJob& job = HostJob::of(*client.rank);
    try {
        const auto result =
            client.relay->connect_to_library(library_socket_path(server_directory(core_.scratch().location())));
        if (result == Relay::Connected::no_descriptor) job.fail(descriptor_shortage(core_, "PMIx"));
        return result != Relay::Connected::queue_full;
    } catch (const Error& error) {
        job.fail(Error(fmt::format("{}: {}", core_.host().name, error.what())));
        return true;
    }
}

}  // namespace iolaus::pmix
