// Serves PMI-1 and PMI-2 to the ranks of every job on this host.
#include "proxy/pmi/pmi_job.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace {

class PmiService final : public ProxyService {
public:
    explicit PmiService(ProxyCore& core) : core_(core), names_(core), standalone_(core.loop()) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        if (job.plan.settings.is_plain_command) return nullptr;
        return std::make_unique<PmiJob>(core_, job, names_, standalone_);
    }

    void receive(const Envelope& envelope) override { names_.receive(envelope); }

private:
    ProxyCore& core_;
    NameClient names_;
    StandaloneServer standalone_;
};

}  // namespace

std::unique_ptr<ProxyService> make_pmi_service(ProxyCore& core) {
    return std::make_unique<PmiService>(core);
}

}  // namespace iolaus
