// Keeps the names that ranks publish, or passes them to the server that -nameserver names.
#include <list>

#include "launcher/names/remote_names.hpp"
#include "launcher/services.hpp"
#include "pmi/name_table.hpp"

namespace iolaus {
namespace {

class NameService final : public LauncherService {
public:
    explicit NameService(LauncherCore& core) : core_(core) {
        const std::string& server = core.options().name_server;
        if (!server.empty()) remote_.emplace(core, NameServerAddress::parse(server));
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::names) return;
        const auto message = envelope.open<NameMessage>();
        if (const auto* request = std::get_if<NameRequest>(&message)) serve(envelope.from, *request);
    }

private:
    using Action = NameRequest::Action;

    /// A lookup that waits for its name.
    struct Waiter {
        HostId host = 0;
        NameRequest request;
        std::optional<Timer> deadline;
    };

    void serve(HostId host, const NameRequest& request) {
        // The name server does not support names that can be read only once, so mpiexec keeps those.
        const bool goes_to_server = remote_ && request.action == Action::publish && !request.read_once;
        const auto value = goes_to_server ? std::nullopt : serve_here(request);
        if (value || !remote_ || request.read_once) return settle(host, request, value);
        remote_->ask(request, [this, host, request](const auto& reply) { settle(host, request, reply); });
    }

    std::optional<std::string> serve_here(const NameRequest& request) {
        if (request.action == Action::lookup) return table_.lookup(request.name);
        const bool done = request.action == Action::publish
                              ? table_.publish(request.name, request.value, request.read_once)
                              : table_.unpublish(request.name);
        return done ? std::optional<std::string>("") : std::nullopt;
    }

    void settle(HostId host, const NameRequest& request, std::optional<std::string> value) {
        if (!value && request.timeout > Duration::zero()) {
            value = table_.lookup(request.name);  // it may have come while the server was asked
            if (!value) return wait(host, request);
        }
        if (value && request.action == Action::publish) wake_waiters(request);
        reply(host, request, value);
    }

    /// A server does not announce the names that other jobs publish, so it is asked once more when the time is
    /// up.
    void wait(HostId host, const NameRequest& request) {
        const auto waiter = waiters_.emplace(waiters_.end());
        waiter->host = host;
        waiter->request = request;
        waiter->request.timeout = Duration::zero();
        waiter->deadline.emplace(core_.loop(), [this, waiter] {
            serve(waiter->host, waiter->request);
            waiters_.erase(waiter);
        });
        waiter->deadline->start(request.timeout);
    }

    void wake_waiters(const NameRequest& publication) {
        waiters_.remove_if([&](const Waiter& waiter) {
            if (waiter.request.name != publication.name) return false;
            const auto value = publication.read_once ? table_.lookup(publication.name) : publication.value;
            if (value) reply(waiter.host, waiter.request, value);
            return value.has_value();
        });
    }

    void reply(HostId host, const NameRequest& request, const std::optional<std::string>& value) {
        core_.send(host, NameMessage(NameReply{request.request_id, value}));
    }

    LauncherCore& core_;
    pmi::NameTable table_;
    std::list<Waiter> waiters_;
    std::optional<RemoteNames> remote_;
};

}  // namespace

std::unique_ptr<LauncherService> make_name_service(LauncherCore& core) {
    return std::make_unique<NameService>(core);
}

}  // namespace iolaus
