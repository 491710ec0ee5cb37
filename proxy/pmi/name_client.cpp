#include "proxy/pmi/name_client.hpp"

namespace iolaus {

void NameClient::publish(const std::string& name, const std::string& value, bool read_once,
                         std::function<void(bool)> done) {
    ask({.action = NameRequest::Action::publish, .name = name, .value = value, .read_once = read_once},
        [done = std::move(done)](const std::optional<std::string>& reply) { done(reply.has_value()); });
}

void NameClient::lookup(const std::string& name, Duration timeout, OnReply done) {
    ask({.action = NameRequest::Action::lookup, .name = name, .timeout = timeout}, std::move(done));
}

void NameClient::unpublish(const std::string& name, std::function<void(bool)> done) {
    ask({.action = NameRequest::Action::unpublish, .name = name},
        [done = std::move(done)](const std::optional<std::string>& reply) { done(reply.has_value()); });
}

void NameClient::ask(NameRequest request, OnReply done) {
    static std::uint64_t last_request_id = 0;  // shared, because every client of a proxy is offered every reply
    request.request_id = ++last_request_id;
    waiting_[request.request_id] = std::move(done);
    core_.send(the_launcher, NameMessage(std::move(request)));
}

void NameClient::receive(const Envelope& envelope) {
    if (envelope.topic != Topic::names) return;
    const auto message = envelope.open<NameMessage>();
    const auto* reply = std::get_if<NameReply>(&message);
    if (reply == nullptr) return;
    if (const auto waiter = waiting_.extract(reply->request_id)) waiter.mapped()(reply->value);
}

}  // namespace iolaus
