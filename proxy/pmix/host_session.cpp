#include "proxy/pmix/host_session.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "proxy/host_job.hpp"
#include "proxy/placement/topology_file.hpp"

namespace iolaus::pmix {

HostSession::HostSession(ProxyCore& core, PmixListener& listener, const std::optional<ServerLibrary>& library,
                         std::uint64_t subscription, Events events)
    : core_(core),
      listener_(listener),
      subscription_(subscription),
      events_(std::move(events)),
      node_names_(core.host_id(), this_host_name()),
      requests_(
          core, [this](Reply reply) { server_.send(std::move(reply)); },
          [this](RequestId id, FenceData data) { server_.send_fence_data(id, std::move(data)); },
          [this](const Members& members) { return can_form_group(members); }),
      server_(core, library,
              {.message = [this](FromServer message) { handle(std::move(message)); },
               .ended =
                   [this](const std::string& cause) {
                       events_.failed(fmt::format("the PMIx server on {} {}", core_.host().name, cause));
                   }}) {
    const std::string directory = server_directory(core.scratch().path());
    if (const int error = make_directories(directory); error != 0)
        fail("cannot make {}: {}", directory, error_text(error));
    core.send(the_launcher, PmixMessage(Subscribe{subscription}));
    server_.send(Start{core.host_id(), short_host_name(this_host_name()), directory,
                       topology_file(core.scratch()).value_or("")});
}

void HostSession::receive(const PmixMessage& message, const std::vector<std::string>& host_names) {
    const auto* directory = std::get_if<JobDirectory>(&message);
    if (directory != nullptr && directory->subscription == subscription_) {
        for (HostId host = 0; host < host_names.size(); ++host) node_names_.learn(host, host_names[host]);
        learn(*directory);
        knows_jobs_ = true;
        if (is_ready()) events_.ready();
    } else if (knows_jobs_) {
        if (directory != nullptr) learn(*directory);
        if (const auto* failed = std::get_if<RankFailed>(&message))
            server_.send(PeerDied{{failed->job, failed->rank}});
        if (const auto* ended = std::get_if<JobEnded>(&message)) server_.send(ForgetJob{ended->job});
    }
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
}

void HostSession::handle(FromServer message) {
    const Overloaded handlers{
        [&](const Listening& library) {
            trace("PMIx {} is serving", library.version);
            library_version_ = library.version;
            if (is_ready()) events_.ready();
        },
        [&](const Registered& registered) {
            if (core_.jobs().contains(registered.job)) listener_.open(registered.job);
        },
        [&](ProxyRequest& request) { requests_.handle(std::move(request)); },
        [&](PeerMessage& peer_message) {
            core_.send_to_each(peer_message.to, std::nullopt,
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
    const std::string version = library_version_.value_or("");
    const int ours = group_dialect(version);
    for (const std::string& client : listener_.client_versions(members)) {
        if (group_dialect(client) == ours) continue;
        core_.say(
            fmt::format("the PMIx {} server is too {} for groups (MPI Sessions) of PMIx {} clients; set "
                        "IOLAUS_PMIX_LIBRARY to the path of their libpmix.so",
                        version, ours < group_dialect(client) ? "old" : "new", client));
        return false;
    }
    return true;
}

}  // namespace iolaus::pmix
