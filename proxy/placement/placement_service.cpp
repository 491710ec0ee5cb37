// Places each job during its checks, and records its ranks' CPUs and GPUs so that later jobs avoid them.
#include "proxy/host_job.hpp"
#include "proxy/placement/job_placer.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace {

class JobPlacement final : public HostJobPart {
public:
    JobPlacement(ProxyCore& core, HostJob& job) : host_(core.host()), job_(job) {
        // These are copies, since the other jobs' ranks may exit while the worker thread places this one.
        for (const auto& [id, other] : core.jobs()) {
            const auto* placed = other->part<JobPlacement>();
            if (placed == nullptr) continue;
            for (const auto& [rank, held] : placed->held_) held_[rank] = {held.load, held.gpus};
        }
    }

    void check() override {
        report_ = placement::place_job(job_, host_, held_);
        placement::HeldResources own;
        for (const LocalRank& rank : job_.ranks) own.insert(held_.extract(&rank));
        held_ = std::move(own);
    }

    void checked() override {
        if (!report_.empty()) job_.send(PlacementMessage(std::exchange(report_, {})));
    }

    void setup_rank(LocalRank& rank, RankLaunch& launch) override {
        launch.spec.cpus = rank.cpus;
        launch.spec.memory_policy = rank.memory_policy;
        const placement::RankResources& held = held_[&rank];
        launch.spec.environment.merge(held.gpus.variables);
        if (!held.load.cpus.empty()) launch.spec.environment.set("HYDRA_USER_PROVIDED_BINDING", "1");
    }

    void exited(LocalRank& rank) override { held_.erase(&rank); }

private:
    Host host_;
    HostJob& job_;
    placement::HeldResources held_;
    PlacementReport report_;
};

class PlacementService final : public ProxyService {
public:
    explicit PlacementService(ProxyCore& core) : core_(core) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        if (job.plan.settings.is_plain_command) return nullptr;
        return std::make_unique<JobPlacement>(core_, job);
    }

private:
    ProxyCore& core_;
};

}  // namespace

std::unique_ptr<ProxyService> make_placement_service(ProxyCore& core) {
    return std::make_unique<PlacementService>(core);
}

}  // namespace iolaus
