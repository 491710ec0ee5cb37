// Offers PMIx to every job. Until a rank connects, that costs a listening socket and a few variables.
#include "base/log.hpp"
#include "proxy/host_job.hpp"
#include "proxy/pmix/on_demand_server.hpp"
#include "proxy/pmix/outer_job.hpp"
#include "proxy/pmix/rank_variables.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace pmix {
namespace {

class PmixService : public ProxyService {
public:
    explicit PmixService(ProxyCore& core)
        : core_(core), awaiting_start_(core.loop(), [this] { open_port(); }) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        if (job.plan.settings.is_plain_command) return nullptr;
        return std::make_unique<Part>(*this, job);
    }

    void finish() override {
        awaiting_start_.stop();
        server_.reset();
    }

    void receive(const Envelope& envelope) override {
        if (server_) server_->receive(envelope);
    }

private:
    class Part final : public HostJobPart {
    public:
        Part(PmixService& service, HostJob& job) : service_(service), job_(job) {}

        void check() override {
            for (std::size_t i = 0; i < job_.apps.size(); ++i)
                remove_outer_job_variables(job_.plan, job_.plan.apps[i], job_.apps[i].environment);
        }
        // The port is opened while we wait for the order to start.
        void checked() override {
            if (!job_.plan.singleton_port) service_.awaiting_start_.start(Duration::zero());
        }
        void setup_rank(LocalRank& rank, RankLaunch& launch) override {
            if (!job_.apps[rank.app].protocols.pmix) return;
            service_.open_port();
            add_rank_variables(rank, *service_.facts_, launch.spec.environment);
        }
        void exited(LocalRank& /*rank*/) override {
            if (service_.server_) service_.server_->read_pending();
        }
        void ended() override {
            if (service_.server_) service_.server_->job_ended(job_.plan.id);
        }

    private:
        PmixService& service_;
        HostJob& job_;
    };

    /// Without a loopback interface, Open MPI fails and other jobs run.
    void open_port() {
        if (facts_) return;
        try {
            server_.emplace(core_);
        } catch (const Error& error) {
            trace("no PMIx: {}", error.what());
        }
        facts_ = {server_ ? server_->port() : std::uint16_t{0}, short_host_name(this_host_name()),
                  core_.scratch().location()};
    }

    ProxyCore& core_;
    Timer awaiting_start_;
    std::optional<HostFacts> facts_;
    std::optional<OnDemandServer> server_;
};

}  // namespace
}  // namespace pmix

std::unique_ptr<ProxyService> make_pmix_service(ProxyCore& core) {
    return std::make_unique<pmix::PmixService>(core);
}

}  // namespace iolaus
