// -membind.
#pragma once

#include "base/spawn.hpp"
#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

class MemoryBinding {
public:
    /// Throws Error on bad text, or on a node that the host lacks.
    MemoryBinding(const Topology& host, std::string_view text);

    std::optional<MemoryPolicy> policy_for(const RangeSet& cpus) const;
    /// Where the policy differs from what was asked for.
    const std::optional<std::string>& notice() const { return notice_; }

private:
    const Topology& host_;
    std::optional<MemoryPolicy> policy_;
    bool takes_near_nodes_ = false;
    std::optional<std::string> notice_;
};

}  // namespace iolaus::placement
