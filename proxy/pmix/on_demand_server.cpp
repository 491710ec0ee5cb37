#include "proxy/pmix/on_demand_server.hpp"

#include <algorithm>
#include <filesystem>

#include "base/log.hpp"
#include "proxy/host_job.hpp"

namespace iolaus::pmix {
namespace {

/// Only many events for ranks that never connect can reach this limit. Further messages are dropped.
constexpr std::size_t most_held_bytes = 16 << 20;

bool has_pmix_client(const HostJobs::value_type& job) {
    const auto is_client = [](const LocalRank& rank) { return rank.running() && rank.is_in_pmix_program(); };
    return std::any_of(job.second->ranks.begin(), job.second->ranks.end(), is_client);
}

}  // namespace

OnDemandServer::OnDemandServer(ProxyCore& core)
    : core_(core),
      listener_(core, [this](const LocalRank& rank, const std::string& version) { serve(rank, version); }) {
    listener_.on_library_hangup = [this] {
        if (session_) session_->reap_if_exiting();
    };
}

void OnDemandServer::receive(const Envelope& envelope) {
    if (session_) session_->receive(envelope);
    if (envelope.topic != Topic::pmix) return;
    auto message = envelope.open<PmixMessage>();
    if (auto* from_peer = std::get_if<ServerToServer>(&message)) return deliver(std::move(from_peer->message));
    if (auto* hosts = std::get_if<HostNames>(&message)) host_names_ = std::move(hosts->names);
    if (session_) session_->receive(message, host_names_);
}

void OnDemandServer::read_pending() {
    if (session_) session_->read_pending();
}

void OnDemandServer::job_ended(JobId job) {
    listener_.close(job);
    served_jobs_.remove({job});
    const bool was_last_job = core_.jobs().size() == core_.jobs().count(job);
    if (was_last_job) {
        held_messages_.clear();
        held_bytes_ = 0;
    }
    if (!served_jobs_.empty()) return;
    failure_.reset();
    stop();
}

void OnDemandServer::serve(const LocalRank& rank, const std::string& version) {
    served_jobs_.add(rank.job.plan.id);
    if (failure_) return core_.fail(*failure_);
    if (session_) return;
    try {
        std::optional<ServerLibrary> library = library_chosen_by_user(rank.job.plan);
        uses_library_of_client_ = !library && (library = library_of_client(rank, version));
        start(library);
    } catch (const Error& error) {
        failure_ =
            Error(fmt::format("no PMIx server for the ranks on {}: {}", core_.host().name, error.what()));
        core_.fail(*failure_);
    }
}

void OnDemandServer::start(const std::optional<ServerLibrary>& library) {
    if (library) trace("the PMIx server loads {}", library->path);
    const auto deliver_held = [this] {
        held_bytes_ = 0;
        for (const std::string& message : std::exchange(held_messages_, {})) session_->deliver(message);
    };
    HostSession::Events events{.ready = deliver_held,
                               .failed = [this](const std::string& cause) { server_failed(cause); }};
    session_ = std::make_unique<HostSession>(core_, listener_, library, ++sessions_started_, std::move(events));
}

void OnDemandServer::stop() {
    if (!session_) return;
    session_.reset();
    listener_.pause();
    core_.send(the_launcher, PmixMessage(Unsubscribe{}));
    std::error_code ignored;  // whatever stays is removed with the scratch directory
    std::filesystem::remove_all(server_directory(core_.scratch().location()), ignored);
}

void OnDemandServer::server_failed(const std::string& cause) {
    if (std::exchange(uses_library_of_client_, false) && !session_->library_has_started()) {
        trace("{}; trying its own libpmix", cause);
        core_.loop().dispose(std::move(session_));
        try {
            return start(std::nullopt);
        } catch (const Error& error) {
            trace("{}", error.what());
        }
    }
    failure_ = Error(cause);
    if (listener_.in_use() || std::any_of(core_.jobs().begin(), core_.jobs().end(), has_pmix_client))
        core_.fail(*failure_);
}

void OnDemandServer::deliver(std::string message) {
    if (session_ && session_->is_ready()) return session_->deliver(message);
    if (core_.jobs().empty() || held_bytes_ + message.size() > most_held_bytes) return;
    held_bytes_ += message.size();
    held_messages_.push_back(std::move(message));
}

}  // namespace iolaus::pmix
