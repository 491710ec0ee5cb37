// -membind.
#pragma once

#include "base/spawn.hpp"
#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

class MemoryBinding {
public:
    /// Throws Error on bad text.
    explicit MemoryBinding(std::string text);

    /// Returns nothing for an unbound rank. Throws Error on a node that the host lacks.
    std::optional<MemoryPolicy> policy_for(const Topology& host, const RangeSet& cpus) const;
    /// Returns a message if the policy differs from the one that was asked for.
    std::optional<std::string> notice() const;

private:
    std::string text_;
    std::optional<MemoryPolicy> policy_;  ///< bind or interleave with no nodes: those near the rank
};

}  // namespace iolaus::placement
