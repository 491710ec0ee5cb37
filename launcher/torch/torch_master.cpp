// --torch: tells every host the address and port at which rank 0 will listen.
#include <algorithm>

#include "base/files.hpp"
#include "launcher/job.hpp"
#include "launcher/services.hpp"
#include "tree/torch_messages.hpp"

namespace iolaus {
namespace {

class MasterAnnouncer final : public JobPart {
public:
    MasterAnnouncer(const LauncherCore& core, Job& job) : core_(core), job_(job) {}

    void receive(const Envelope& envelope) override {
        if (envelope.topic == Topic::torch) port_ = std::get<TorchMaster>(envelope.open<TorchMessage>()).port;
    }

    void review() override { job_.send(TorchMessage(TorchMaster{address(), port_})); }

private:
    std::string address() const {
        const auto is_local = [this](HostId host) { return core_.hosts()[host].is_local; };
        const std::vector<HostId> hosts = job_.hosts().members();
        if (hosts.size() == 1 || std::all_of(hosts.begin(), hosts.end(), is_local)) return "127.0.0.1";
        // The launch host may be listed as localhost, which means something else on the other hosts.
        const HostId master = job_.plan().layout.host_of(0);
        if (!is_local(master)) return core_.hosts()[master].name;
        const std::string& chosen = core_.options().settings.starter.launch_host_address;
        return chosen.empty() ? this_host_name() : chosen;
    }

    const LauncherCore& core_;
    Job& job_;
    std::uint16_t port_ = 0;
};

class TorchMasterService final : public LauncherService {
public:
    explicit TorchMasterService(LauncherCore& core) : core_(core) {}

    std::unique_ptr<JobPart> attach(Job& job) override {
        return job.plan().settings.torch ? std::make_unique<MasterAnnouncer>(core_, job) : nullptr;
    }

private:
    LauncherCore& core_;
};

}  // namespace

std::unique_ptr<LauncherService> make_torch_master(LauncherCore& core) {
    return std::make_unique<TorchMasterService>(core);
}

}  // namespace iolaus
