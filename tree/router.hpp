// Passes envelopes on towards their addresses.
#pragma once

#include <map>

#include "tree/envelope.hpp"
#include "tree/frames.hpp"

namespace iolaus {

void write_envelope(FrameWriter& link, Envelope envelope);

/// One proxy's place in the tree. It writes to links, but does not own them.
class Router {
public:
    /// `deliver` gets the envelopes for this host.
    Router(HostId self, FrameWriter& parent, std::function<void(Envelope)> deliver);

    void add_child(HostId child, const RangeSet& hosts, FrameWriter& link);
    /// They are no longer below this host. A child among them is forgotten.
    void remove_hosts(const RangeSet& hosts);
    void remove_parent() { parent_ = nullptr; }
    HostId self() const { return self_; }
    /// This host and all below it.
    const RangeSet& hosts() const { return hosts_; }

    /// One that this host sends, or that came from a child.
    void route_from_below(Envelope envelope);
    void route_from_parent(Envelope envelope);

    // One hop, to whoever is there.
    void pass_up(Envelope envelope);
    /// To each child that has one of `towards` in its subtree. Returns the message, which begins with the body.
    Message pass_down(const RangeSet& towards, Envelope envelope);

private:
    struct Child {
        RangeSet hosts;
        FrameWriter* link;
    };

    HostId self_;
    FrameWriter* parent_;
    std::function<void(Envelope)> deliver_;
    RangeSet hosts_;
    std::map<HostId, Child> children_;
};

/// An envelope for the other end of a link.
template <typename Messages>
Envelope for_next_hop(const Messages& message, bool urgent = false) {
    return make_envelope(next_hop, message, urgent);
}

}  // namespace iolaus
