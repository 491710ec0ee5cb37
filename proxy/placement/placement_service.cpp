// Places each job as it is prepared, and remembers what its ranks hold for the sake of later jobs.
#include "proxy/placement/job_placer.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace {

class PlacementService final : public ProxyService {
public:
    explicit PlacementService(ProxyCore& core) : core_(core) {}

    void prepare(LocalJob& job) override {
        if (job.ranks.empty()) return;
        PlacementReport report = placement::place_job(job, core_.host(), holdings_);
        if (!report.empty()) core_.send(the_launcher, PlacementMessage(std::move(report)));
    }

    void setup_rank(LocalRank& rank, RankLaunch& launch) override {
        launch.spec.cpus = rank.cpus;
        launch.spec.memory_policy = rank.memory_policy;
        const placement::RankResources& holding = holdings_[&rank];
        launch.spec.environment.merge(holding.gpus.variables);
        if (!holding.load.cpus.empty()) launch.spec.environment.set("HYDRA_USER_PROVIDED_BINDING", "1");
    }

    void exited(LocalRank& rank) override { holdings_.erase(&rank); }

    void job_ended(LocalJob& job) override {
        for (const LocalRank& rank : job.ranks) holdings_.erase(&rank);
    }

private:
    ProxyCore& core_;
    placement::HeldResources holdings_;
};

}  // namespace

std::unique_ptr<ProxyService> make_placement_service(ProxyCore& core) {
    return std::make_unique<PlacementService>(core);
}

}  // namespace iolaus
