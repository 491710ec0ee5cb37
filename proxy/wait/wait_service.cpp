// The proxy's service for --wait and `iolaus wait`. JobWaiting does the work.
#include "proxy/services.hpp"
#include "proxy/wait/job_waiting.hpp"
#include "tree/wait_messages.hpp"

namespace iolaus {
namespace {

class WaitService final : public ProxyService {
public:
    explicit WaitService(ProxyCore& core) : core_(core) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        if (job.plan.settings.is_plain_command) return nullptr;
        return std::make_unique<JobWaiting>(core_, job);
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::wait) return;
        const auto change = std::get<SetWaitMode>(envelope.open<WaitMessage>());
        for (const auto& [id, job] : core_.jobs()) {
            if (auto* waiting = job->part<JobWaiting>()) waiting->change_mode(change.mode);
        }
        core_.send(the_launcher, WaitMessage(WaitModeSet{change.request}));
    }

private:
    ProxyCore& core_;
};

}  // namespace

std::unique_ptr<ProxyService> make_wait_service(ProxyCore& core) {
    return std::make_unique<WaitService>(core);
}

}  // namespace iolaus
