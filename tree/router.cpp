#include "tree/router.hpp"

namespace iolaus {
namespace {

Lane lane_of(const Envelope& envelope) {
    return envelope.urgent ? Lane::urgent : Lane::ordered;
}

}  // namespace

void write_envelope(FrameWriter& link, const Envelope& envelope) {
    link.send(lane_of(envelope), wire::encode(envelope));
}

Router::Router(HostId self, FrameWriter& parent, std::function<void(Envelope)> deliver)
    : self_(self), parent_(&parent), deliver_(std::move(deliver)), hosts_{self} {}

void Router::add_child(HostId child, const RangeSet& hosts, FrameWriter& link) {
    children_.insert_or_assign(child, Child{hosts, &link});
    hosts_.add(hosts);
}

void Router::remove_hosts(const RangeSet& hosts) {
    hosts_.remove(hosts);
    std::erase_if(children_, [&](const auto& child) { return hosts.contains(child.first); });
    for (auto& [id, child] : children_) child.hosts.remove(hosts);
}

void Router::route_from_below(Envelope envelope) {
    // A broadcast starts from the root, so that every host gets it once.
    const bool turns_here = envelope.to == all_hosts ? self_ == root_host : hosts_.contains(envelope.to);
    if (turns_here || envelope.to == next_hop) {
        route_from_parent(std::move(envelope));
    } else if (self_ != root_host || envelope.to == the_launcher) {
        pass_up(envelope);
    }
}

void Router::route_from_parent(Envelope envelope) {
    const bool is_ours = envelope.to == self_ || envelope.to == next_hop;
    if (!is_ours) pass_down(envelope.to == all_hosts ? hosts_ : RangeSet{envelope.to}, envelope);
    if (is_ours || envelope.to == all_hosts) deliver_(std::move(envelope));
}

void Router::pass_up(const Envelope& envelope) {
    if (parent_ != nullptr) write_envelope(*parent_, envelope);
}

void Router::pass_down(const RangeSet& towards, const Envelope& envelope) {
    Message message;
    for (const auto& [id, child] : children_) {
        if (!towards.contains(id) && child.hosts.intersection(towards).empty()) continue;
        if (!message) message = std::make_shared<const std::string>(wire::encode(envelope));
        child.link->send(lane_of(envelope), message);
    }
}

}  // namespace iolaus
