// The control socket of a host other than mpiexec's, so that the iolaus command works there too.

#include "proxy/services.hpp"
#include "tree/control/messages.hpp"
#include "tree/control/server.hpp"

namespace iolaus {
namespace {

class ControlService final : public ProxyService {
public:
    explicit ControlService(ProxyCore& core) : core_(core) {}

    std::unique_ptr<HostJobPart> attach(HostJob& /*job*/) override { return nullptr; }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::control) return;
        const auto message = envelope.open<control::Message>();
        if (const auto* order = std::get_if<control::Listen>(&message)) listen(order->launch);
        if (const auto* reply = std::get_if<control::ForwardedReply>(&message); reply != nullptr && server_)
            server_->reply(reply->client, reply->bytes);
    }

private:
    void listen(const control::LaunchId& launch) {
        server_.emplace(core_.loop(), control::Address::for_proxy(launch),
                        [this](ClientId client, const std::string& line) {
                            core_.send(the_launcher, control::Message(control::ForwardedRequest{client, line}));
                        });
    }

    ProxyCore& core_;
    std::optional<control::Server> server_;
};

}  // namespace

std::unique_ptr<ProxyService> make_control_service(ProxyCore& core) {
    return std::make_unique<ControlService>(core);
}

}  // namespace iolaus
