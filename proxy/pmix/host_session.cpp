#include "proxy/pmix/host_session.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "proxy/host_job.hpp"
#include "proxy/placement/topology_file.hpp"

namespace iolaus::pmix {

HostSession::HostSession(ProxyCore& core, PmixListener& listener, const std::optional<std::string>& library)
    : core_(core),
      listener_(listener),
      node_names_(core.host_id(), this_host_name()),
      requests_(
          core, [this](Reply reply) { server_.send(std::move(reply)); },
          [this](const Members& members) { return can_form_group(members); }),
      server_(core, library,
              {.message = [this](FromServer message) { handle(std::move(message)); },
               .ended = [this](const std::string& cause) { server_ended(cause); }}) {
    core.send(the_launcher, PmixMessage(Subscribe{}));
    const std::string directory = core.scratch().path() + "/pmix";
    if (const int error = make_directories(directory); error != 0)
        fail("cannot make {}: {}", directory, error_text(error));
    server_.send(Start{core.host_id(), short_host_name(this_host_name()), directory,
                       topology_file(core.scratch()).value_or("")});
}

void HostSession::learn(const JobDirectory& directory) {
    HostId host = directory.first_host;
    for (const std::string& name : directory.host_names) node_names_.learn(host++, name);
    for (const JobPlan& plan : directory.plans) {
        Job job = describe_job(plan, node_names_);
        if (const auto local = core_.jobs().find(plan.id); local != core_.jobs().end())
            add_local_facts(*local->second, job);
        server_.send(std::move(job));
    }
    knows_jobs_ = true;
    for (const std::string& message : std::exchange(early_messages_, {})) server_.send_encoded(message);
}

void HostSession::deliver(std::string message) {
    if (!knows_jobs_) return early_messages_.push_back(std::move(message));
    server_.send_encoded(message);
}

void HostSession::check_alive() {
    if (server_failure_) core_.fail(Error(*server_failure_));
}

void HostSession::server_ended(const std::string& cause) {
    server_failure_ = fmt::format("the PMIx server on {} {}", core_.host().name, cause);
    const auto is_in_mpi = [](const LocalRank& rank) {
        return rank.running() && rank.phase == MpiPhase::initialised;
    };
    bool is_needed = listener_.in_use();
    for (const auto& [id, job] : core_.jobs())
        is_needed |= std::any_of(job->ranks.begin(), job->ranks.end(), is_in_mpi);
    if (is_needed) check_alive();
}

void HostSession::handle(FromServer message) {
    const Overloaded handlers{
        [&](const Listening& library) {
            trace("PMIx {} is serving", library.version);
            library_ = library;
        },
        [&](const Registered& registered) {
            if (core_.jobs().contains(registered.job)) listener_.open(registered.job, library_.port);
        },
        [&](ProxyRequest& request) { requests_.handle(std::move(request)); },
        [&](PeerMessage& peer_message) {
            core_.send(peer_message.to.value_or(all_hosts),
                       PmixMessage(ServerToServer{std::move(peer_message.message)}));
        },
        [&](const Log& log) { show(log); },
    };
    std::visit(handlers, message);
}

void HostSession::show(const Log& log) {
    if (!log.subject.empty()) return core_.send(the_launcher, PmixMessage(HelpText{log.subject, log.text}));
    if (LocalRank* rank = find_local_rank(core_, log.rank))
        HostJob::of(*rank).output().write_stderr(*rank, log.text);
}

bool HostSession::can_form_group(const Members& members) {
    const int ours = group_dialect(library_.version);
    for (const std::string& client : listener_.client_versions(members)) {
        if (group_dialect(client) == ours) continue;
        core_.say(
            fmt::format("the PMIx {} server is too {} for groups (MPI Sessions) of PMIx {} clients; set "
                        "IOLAUS_PMIX_LIBRARY to the path of their libpmix.so",
                        library_.version, ours < group_dialect(client) ? "old" : "new", client));
        return false;
    }
    return true;
}

}  // namespace iolaus::pmix
