#include "proxy/placement/memory_binding.hpp"

#include <linux/mempolicy.h>

#include "base/error.hpp"

namespace iolaus::placement {

MemoryBinding::MemoryBinding(std::string text) : text_(std::move(text)) {
    if (text_.empty() || text_ == "none") return;
    if (text_ == "firsttouch" || text_ == "nexttouch") {
        policy_ = {.mode = MPOL_LOCAL};
        return;
    }
    const std::size_t colon = text_.find(':');
    const std::string name = text_.substr(0, colon);
    const auto nodes = RangeSet::parse(colon == text_.npos ? "" : text_.substr(colon + 1));
    if ((name != "bind" && name != "interleave") || !nodes) {
        fail("-membind {} is unknown; use none, firsttouch, bind or interleave, as in interleave:0-1", text_);
    }
    policy_ = {.mode = name == "bind" ? MPOL_BIND : MPOL_INTERLEAVE, .nodes = *nodes};
}

std::optional<MemoryPolicy> MemoryBinding::policy_for(const Topology& host, const RangeSet& cpus) const {
    if (cpus.empty() || !policy_) return std::nullopt;
    RangeSet present;
    RangeSet near;
    for (const MemoryNode& node : host.memory_nodes) {
        present.add(node.os_number);
        if (overlap(node.near_cpus, cpus)) near.add(node.os_number);
    }
    if (!without(policy_->nodes, present).empty()) {
        fail("-membind {}: the job may use only NUMA node{} {}", text_, present.size() == 1 ? "" : "s",
             present.text());
    }
    if (policy_->mode == MPOL_LOCAL || !policy_->nodes.empty()) return policy_;
    if (near.empty()) return std::nullopt;  // the kernel falls back on the nearest memory by itself
    return MemoryPolicy{policy_->mode, near};
}

std::optional<std::string> MemoryBinding::notice() const {
    if (text_ != "nexttouch") return std::nullopt;
    return "Linux has no next-touch policy, so -membind nexttouch acts as firsttouch";
}

}  // namespace iolaus::placement
