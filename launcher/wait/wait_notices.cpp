// Says where --wait or --hang-timeout cannot take effect: once for each cause, however many hosts report it.
#include <set>

#include "launcher/services.hpp"
#include "tree/wait_messages.hpp"

namespace iolaus {
namespace {

class WaitNotices : public LauncherService {
public:
    explicit WaitNotices(LauncherCore& core) : core_(core) {}

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::wait) return;
        const auto message = envelope.open<WaitMessage>();
        const auto* missed = std::get_if<WaitModeMissed>(&message);
        if (missed == nullptr || !causes_.insert(missed->option + missed->cause).second) return;
        core_.say(fmt::format("warning: {} cannot take effect in rank {} on {}: {}", missed->option,
                              missed->rank, core_.hosts().at(envelope.from).name, missed->cause));
    }

private:
    LauncherCore& core_;
    std::set<std::string> causes_;
};

}  // namespace

std::unique_ptr<LauncherService> make_wait_notices(LauncherCore& core) {
    return std::make_unique<WaitNotices>(core);
}

}  // namespace iolaus
