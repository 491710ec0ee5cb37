#include "tree/router.hpp"

namespace iolaus {
namespace {

Lane lane_of(const Envelope& envelope) {
    if (envelope.topic == Topic::file_data) return Lane::bulk;
    return envelope.urgent ? Lane::urgent : Lane::ordered;
}

}  // namespace

void write_envelope(FrameWriter& link, Envelope envelope) {
    const Lane lane = lane_of(envelope);
    link.send(lane, pack_envelope(std::move(envelope)));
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
    // A message for several hosts starts from the root, so that each of them gets it once.
    const bool is_multicast = envelope.to == all_hosts || envelope.to == listed_hosts;
    const bool goes_down = is_multicast ? self_ == root_host : hosts_.contains(envelope.to);
    if (goes_down || envelope.to == next_hop) {
        route_from_parent(std::move(envelope));
    } else if (self_ != root_host || envelope.to == the_launcher) {
        pass_up(std::move(envelope));
    }
}

void Router::route_from_parent(Envelope envelope) {
    if (envelope.to == self_ || envelope.to == next_hop) return deliver_(std::move(envelope));
    RangeSet below = {envelope.to};
    if (envelope.to == all_hosts) below = hosts_;
    if (envelope.to == listed_hosts) below = envelope.hosts = envelope.hosts.intersection(hosts_);
    if (!below.contains(self_)) {
        pass_down(below, std::move(envelope));
        return;
    }
    if (below.size() > 1) pass_down(below, envelope);
    deliver_(std::move(envelope));
}

void Router::pass_up(Envelope envelope) {
    if (parent_ != nullptr) write_envelope(*parent_, std::move(envelope));
}

Message Router::pass_down(const RangeSet& towards, Envelope envelope) {
    const Lane lane = lane_of(envelope);
    Message message = std::make_shared<const std::string>(pack_envelope(std::move(envelope)));
    for (const auto& [id, child] : children_) {
        if (towards.contains(id) || !child.hosts.intersection(towards).empty()) child.link->send(lane, message);
    }
    return message;
}

}  // namespace iolaus
