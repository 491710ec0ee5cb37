// PMIx for every job, at the price of a listening socket and a few variables until a rank calls.
#include "base/log.hpp"
#include "proxy/host_job.hpp"
#include "proxy/pmix/host_session.hpp"
#include "proxy/pmix/rank_variables.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace pmix {
namespace {

class PmixService : public ProxyService {
public:
    explicit PmixService(ProxyCore& core)
        : core_(core), awaiting_start_(core.loop(), [this] { open_listener(); }) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        if (job.plan.settings.is_plain_command) return nullptr;
        // The port is opened on the loop's next turn, while the worker thread checks the job.
        if (!job.plan.singleton_port) awaiting_start_.start(Duration::zero());
        return std::make_unique<Part>(*this, job);
    }

    void finish() override {
        awaiting_start_.stop();
        session_.reset();
        listener_.reset();
    }

    void receive(const Envelope& envelope) override {
        if (session_) session_->receive(envelope);
        if (envelope.topic != Topic::pmix || !listener_) return;
        auto message = envelope.open<PmixMessage>();
        if (auto* peer_message = std::get_if<ServerToServer>(&message);
            peer_message != nullptr && !is_own_broadcast(envelope)) {
            require_session();
            if (session_) session_->deliver(std::move(peer_message->message));
        }
        if (!session_) return;
        if (const auto* directory = std::get_if<JobDirectory>(&message)) session_->learn(*directory);
        if (const auto* failed = std::get_if<RankFailed>(&message))
            session_->deliver(wire::encode(ToServer(PeerDied{{failed->job, failed->rank}})));
        if (const auto* ended = std::get_if<JobEnded>(&message)) session_->forget(ended->job);
    }

private:
    class Part final : public HostJobPart {
    public:
        Part(PmixService& service, HostJob& job) : service_(service), job_(job) {}

        void setup_rank(LocalRank& rank, RankLaunch& launch) override {
            service_.open_listener();
            add_rank_variables(rank, *service_.facts_, launch.spec.environment);
        }
        void exited(LocalRank& /*rank*/) override {
            if (service_.session_) service_.session_->read_pending();
        }
        void ended() override {
            if (service_.listener_) service_.listener_->close(job_.plan.id);
        }

    private:
        PmixService& service_;
        HostJob& job_;
    };

    bool is_own_broadcast(const Envelope& envelope) const {
        return envelope.from == core_.host_id() && envelope.to == all_hosts;
    }

    /// Without a loopback interface, Open MPI fails and other jobs run.
    void open_listener() {
        if (facts_) return;
        try {
            listener_.emplace(core_, [this] { require_session(); });
        } catch (const Error& error) {
            trace("no PMIx: {}", error.what());
        }
        facts_ = {listener_ ? listener_->port() : std::uint16_t{0}, short_host_name(this_host_name()),
                  core_.scratch().location()};
    }

    std::optional<std::string> chosen_library() const {
        const JobPlan& plan = core_.jobs().begin()->second->plan;
        Environment variables = plan.inherited;
        variables.merge(plan.apps.front().variables);
        const std::optional<std::string> library = variables.get("IOLAUS_PMIX_LIBRARY");
        return library == "" ? std::nullopt : library;
    }

    void require_session() {
        if (session_) return session_->check_alive();
        if (core_.jobs().empty() || std::exchange(has_tried_, true)) return;
        try {
            session_.emplace(core_, *listener_, chosen_library());
        } catch (const Error& error) {
            core_.fail(
                Error(fmt::format("no PMIx server for the ranks on {}: {}", core_.host().name, error.what())));
        }
    }

    ProxyCore& core_;
    Timer awaiting_start_;
    std::optional<HostFacts> facts_;
    std::optional<PmixListener> listener_;
    std::optional<HostSession> session_;
    bool has_tried_ = false;
};

}  // namespace
}  // namespace pmix

std::unique_ptr<ProxyService> make_pmix_service(ProxyCore& core) {
    return std::make_unique<pmix::PmixService>(core);
}

}  // namespace iolaus
