// --stage, --stage-in and --stage-out on a host. Nothing is set up until mpiexec asks for a directory.
#include "proxy/host_job.hpp"
#include "proxy/services.hpp"
#include "proxy/stage/host_staging.hpp"

namespace iolaus {
namespace {

class ProxyStageService final : public ProxyService {
public:
    explicit ProxyStageService(ProxyCore& core) : core_(core) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        return staging_ ? staging_->attach(job) : nullptr;
    }

    void prepare_to_finish(const Callback& done) override {
        staging_ ? staging_->prepare_to_finish(done) : done();
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::stage && envelope.topic != Topic::file_data) return;
        if (!staging_) staging_.emplace(core_);
        staging_->receive(envelope);
    }

private:
    ProxyCore& core_;
    std::optional<stage::HostStaging> staging_;
};

}  // namespace

std::unique_ptr<ProxyService> make_stage_service(ProxyCore& core) {
    return std::make_unique<ProxyStageService>(core);
}

}  // namespace iolaus
