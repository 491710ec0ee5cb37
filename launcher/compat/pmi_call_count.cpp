// -profile: how many PMI requests the proxies served.
#include "launcher/services.hpp"
#include "tree/pmi_messages.hpp"

namespace iolaus {
namespace {

class PmiCallTotal final : public LauncherService {
public:
    explicit PmiCallTotal(LauncherCore& core) : core_(core) {}

    void receive(const Envelope& envelope) override {
        if (envelope.topic == Topic::pmi) calls_ += std::get<PmiCallCount>(envelope.open<PmiMessage>()).calls;
    }

    void conclude(int /*status*/) override {
        if (core_.options().settings.count_pmi_calls)
            core_.write_stderr(fmt::format("mpiexec: PMI calls seen by the server: {}\n", calls_));
    }

private:
    LauncherCore& core_;
    std::uint64_t calls_ = 0;
};

}  // namespace

std::unique_ptr<LauncherService> make_pmi_call_count(LauncherCore& core) {
    return std::make_unique<PmiCallTotal>(core);
}

}  // namespace iolaus
