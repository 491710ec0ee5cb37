#include "proxy/placement/memory_binding.hpp"

#include <linux/mempolicy.h>

#include "base/error.hpp"

namespace iolaus::placement {

MemoryBinding::MemoryBinding(const Topology& host, std::string_view text) : host_(host) {
    if (text.empty() || text == "none") return;
    if (text == "firsttouch" || text == "nexttouch") {
        policy_ = {.mode = MPOL_LOCAL};
        if (text == "nexttouch")
            notice_ = "Linux has no next-touch policy, so -membind nexttouch acts as firsttouch";
        return;
    }
    const std::size_t colon = text.find(':');
    const std::string_view name = text.substr(0, colon);
    const auto nodes = RangeSet::parse(colon == text.npos ? "" : text.substr(colon + 1));
    if ((name != "bind" && name != "interleave") || !nodes) {
        fail("-membind {} is unknown; use none, firsttouch, bind or interleave, as in interleave:0-1", text);
    }
    RangeSet present;
    for (const MemoryNode& node : host.memory_nodes) present.add(node.os_number);
    if (!without(*nodes, present).empty()) {
        fail("-membind {}: the job may use only the NUMA nodes {}", text, present.text());
    }
    policy_ = {.mode = name == "bind" ? MPOL_BIND : MPOL_INTERLEAVE, .nodes = *nodes};
    takes_near_nodes_ = nodes->empty();
}

std::optional<MemoryPolicy> MemoryBinding::policy_for(const RangeSet& cpus) const {
    if (cpus.empty() || !policy_) return std::nullopt;
    if (!takes_near_nodes_) return policy_;
    MemoryPolicy near{.mode = policy_->mode};
    for (const MemoryNode& node : host_.memory_nodes) {
        if (overlap(node.near_cpus, cpus)) near.nodes.add(node.os_number);
    }
    if (near.nodes.empty()) return std::nullopt;  // the kernel falls back on the nearest memory by itself
    return near;
}

}  // namespace iolaus::placement
