#include "proxy/pmix/doorway.hpp"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/log.hpp"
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
    for (const auto& [id, job] : core.jobs()) count += job.ranks.size();
    return count;
}

LocalRank* find_greeter(ProxyCore& core, const Greeting& greeting) {
    for (auto& [id, job] : core.jobs()) {
        if (namespace_of(job.plan) == greeting.job_name) return job.find(greeting.rank);
    }
    return nullptr;
}

bool has_loopback(int any_socket) {
    ifreq interface {};
    std::string_view("lo").copy(interface.ifr_name, IFNAMSIZ - 1);
    return ioctl(any_socket, SIOCGIFFLAGS, &interface) != 0 || (interface.ifr_flags & IFF_UP) != 0;
}

}  // namespace

Doorway::Doorway(ProxyCore& core, Callback on_caller)
    : core_(core),
      on_caller_(std::move(on_caller)),
      timeout_(core.loop(), [this] { admit_waiting(/*overdue=*/true); }),
      listener_(core.loop(), ListenOn::loopback, 0, [this](Fd socket) { accept(std::move(socket)); }) {
    // Listening on it may succeed all the same.
    if (!has_loopback(listener_.fd())) fail("the loopback interface is down");
}

void Doorway::open(JobId job, std::uint16_t library_port) {
    open_jobs_[job] = library_port;
    admit_waiting();
}

std::set<std::string> Doorway::client_versions(const Members& members) const {
    std::set<std::string> versions;
    for (const auto& [ticket, caller] : callers_) {
        const auto ranks = members.find(caller.rank->job.plan.id);
        if (ranks != members.end() && ranks->second.contains(caller.rank->id)) versions.insert(caller.version);
    }
    return versions;
}

void Doorway::accept(Fd socket) {
    if (strangers_.size() >= count_local_ranks(core_) + spare_strangers) strangers_.erase(strangers_.begin());
    const Ticket ticket = ++last_ticket_;
    Relay::Events events{.greeted = [this, ticket](const Greeting& greeting) { identify(ticket, greeting); },
                         .began = [this, ticket] { begin(ticket); },
                         .ended = [this, ticket](Relay::Side side) { remove(ticket, side); }};
    strangers_[ticket] = std::make_unique<Relay>(core_.loop(), std::move(socket), std::move(events));
}

void Doorway::identify(Ticket ticket, const Greeting& greeting) {
    auto relay = std::move(strangers_.extract(ticket).mapped());
    LocalRank* rank = find_greeter(core_, greeting);
    if (rank == nullptr) return core_.loop().dispose(std::move(relay));
    trace("rank {} calls with PMIx {}", rank->id, greeting.version);
    callers_[ticket] = {std::move(relay), rank, greeting.version, rank->mpi_programs};
    waiting_.insert(ticket);
    on_caller_();
    admit_waiting();
}

void Doorway::begin(Ticket ticket) {
    Caller& caller = callers_.at(ticket);
    caller.began = true;
    if (caller.rank->running()) core_.rank_initialised(*caller.rank);
}

void Doorway::remove(Ticket ticket, Relay::Side ended_by) {
    if (auto stranger = strangers_.extract(ticket)) {
        return core_.loop().dispose(std::move(stranger.mapped()));
    }
    Caller gone = std::move(callers_.extract(ticket).mapped());
    waiting_.erase(ticket);
    core_.loop().dispose(std::move(gone.relay));
    const bool has_successor = gone.rank->mpi_programs > gone.earlier_programs + 1;
    // Where the library hung up, it has most likely died, and the rank is not to blame.
    if (gone.began && ended_by == Relay::Side::client && !has_successor) core_.rank_disconnected(*gone.rank);
    admit_waiting();
}

bool Doorway::follows_connected_program(const Caller& next) const {
    if (next.earlier_programs == 0) return false;
    return std::any_of(callers_.begin(), callers_.end(), [&](const auto& entry) {
        const Caller& other = entry.second;
        return other.began && &other.rank->job == &next.rank->job &&
               other.earlier_programs < next.earlier_programs;
    });
}

void Doorway::admit_waiting(bool overdue) {
    bool holds_any = false;
    std::erase_if(waiting_, [&](Ticket ticket) {
        const Caller& caller = callers_.at(ticket);
        const auto job = open_jobs_.find(caller.rank->job.plan.id);
        if (job == open_jobs_.end()) return false;
        if (!overdue && follows_connected_program(caller)) {
            holds_any = true;
            return false;
        }
        try {
            caller.relay->connect_to_library(job->second);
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
