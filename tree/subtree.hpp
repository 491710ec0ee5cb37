// The shape of the tree of proxies.
#pragma once

#include <vector>

#include "tree/plan.hpp"

namespace iolaus {

/// Hosts with consecutive ids. The first is the top; the others are below it.
struct Subtree {
    HostId top = 0;
    std::vector<Host> hosts;

    RangeSet ids() const { return RangeSet::counting(top, static_cast<std::uint32_t>(hosts.size())); }
    /// Cuts all the hosts into at most `count` subtrees of nearly equal size.
    std::vector<Subtree> split(std::uint32_t count) const;
    /// The same for the hosts below the top.
    std::vector<Subtree> children(std::uint32_t fanout) const;

    bool is_valid() const { return !hosts.empty() && hosts.size() <= UINT32_MAX - top; }
    IOLAUS_FIELDS(top, hosts)
};

}  // namespace iolaus
