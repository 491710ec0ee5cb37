#include "tests/simulation/virtual_proxy.hpp"

#include "base/text.hpp"

namespace iolaus::simulation {

VirtualProxy::VirtualProxy(Cluster& cluster, Process& process)
    : cluster_(cluster), process_(process), links_(cluster, process, *this), ranks_(cluster, process, *this) {}

void VirtualProxy::set_up(Setup setup) {
    setup_ = std::move(setup);
    links_.join(setup_);
    fences_.emplace(links_.router());
    if (host_id() != root_host) return;
    cluster_.reader.on_failure = [this](int status) {
        send(the_launcher, Report(report::Failed{{status, "cannot write to stdout"}, true}));
    };
}

void VirtualProxy::post(Envelope envelope) {
    envelope.from = host_id();
    links_.router().route_from_below(std::move(envelope));
}

void VirtualProxy::fence(const std::string& name, const RangeSet& hosts, std::string data,
                         FenceRelay::Done done) {
    process_.defer([this, name, hosts, data = std::move(data), done = std::move(done)]() mutable {
        fences_->enter(name, hosts, std::move(data), std::move(done));
    });
}

Outlet& VirtualProxy::standard_output() {
    return host_id() == root_host ? cluster_.reader : links_.uplink();
}

void VirtualProxy::deliver(Envelope envelope) {
    if (envelope.topic == Topic::fence) return fences_->receive(envelope);
    auto received = envelope.open<Command>();
    std::visit(Overloaded{
                   [&](command::Prepare& prepare) {
                       cluster_.result.plan_bytes = envelope.body.size();
                       ranks_.prepare(std::move(prepare.plan), host_id());
                   },
                   [this](command::Start& /*start*/) { ranks_.start_batch(); },
                   [this](command::Stop& /*stop*/) {
                       ranks_.stop();
                       links_.stop_growing();
                   },
                   [this](command::Finish& /*finish*/) { finishing_ = true; },
                   [](auto& /*other*/) { throw std::logic_error("a command that is not simulated"); },
               },
               received);
    advance();
}

void VirtualProxy::parent_lost() {
    parent_is_gone_ = true;
    if (!fences_) return process_.exit();
    if (!leaving_) {
        for (const Command& order : {Command(command::Stop{}), Command(command::Finish{})})
            links_.router().route_from_parent({Topic::job, host_id(), all_hosts, true, wire::encode(order)});
    }
    advance();
}

void VirtualProxy::advance() {
    process_.defer([this] { take_next_step(); });
}

void VirtualProxy::take_next_step() {
    if (!finishing_ || !ranks_.all_ended() || !links_.drained()) return;
    if (!std::exchange(leaving_, true)) links_.say_goodbye();
    if (parent_is_gone_) process_.exit();
}

}  // namespace iolaus::simulation
