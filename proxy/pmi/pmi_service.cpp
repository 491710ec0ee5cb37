// Serves PMI-1 and PMI-2 to the ranks of every job on this host.
#include "proxy/pmi/death_notice.hpp"
#include "proxy/pmi/pmi_job.hpp"
#include "proxy/services.hpp"
#include "tree/pmi_messages.hpp"

namespace iolaus {
namespace {

class PmiService final : public ProxyService {
public:
    explicit PmiService(ProxyCore& core) : core_(core), names_(core) {}

    void setup_rank(LocalRank& rank, RankLaunch& launch) override { pmi_of(rank.job).setup_rank(rank, launch); }

    void started(LocalJob& job) override {
        if (job.plan.singleton_port && !job.ranks.empty())
            pmi_of(job).connect_to_singleton(*job.plan.singleton_port);
    }

    void exited(LocalRank& rank) override { pmi_of(rank.job).exited(rank); }

    void job_ended(LocalJob& job) override { pmi_of(job).close_connections(); }

    void peer_died(LocalJob& job, RankId rank) override {
        if (job.ranks.empty()) return;
        pmi_of(job).note_death(rank);
        notify_survivors(job, rank);
    }

    void finish() override {
        if (!core_.settings().count_pmi_calls) return;
        PmiCallCount count;
        for (const auto& entry : jobs_) count.calls += entry.second.requests();
        core_.send(the_launcher, PmiMessage(count));
    }

    void receive(const Envelope& envelope) override { names_.receive(envelope); }

private:
    PmiJob& pmi_of(LocalJob& job) { return jobs_.try_emplace(job.plan.id, core_, job, names_).first->second; }

    ProxyCore& core_;
    NameClient names_;
    std::map<JobId, PmiJob> jobs_;
};

}  // namespace

std::unique_ptr<ProxyService> make_pmi_service(ProxyCore& core) {
    return std::make_unique<PmiService>(core);
}

}  // namespace iolaus
