#include "tree/subtree.hpp"

#include <algorithm>
#include <span>

namespace iolaus {
namespace {

std::vector<Subtree> cut_evenly(HostId first, std::span<const Host> hosts, std::size_t count) {
    std::vector<Subtree> parts;
    for (std::size_t left = std::min(count, hosts.size()); left > 0; --left) {
        const auto part = hosts.first((hosts.size() + left - 1) / left);
        parts.push_back({first, {part.begin(), part.end()}});
        first += static_cast<HostId>(part.size());
        hosts = hosts.subspan(part.size());
    }
    return parts;
}

}  // namespace

std::vector<Subtree> Subtree::split(std::uint32_t count) const {
    return cut_evenly(top, hosts, count);
}

std::vector<Subtree> Subtree::children(std::uint32_t fanout) const {
    return cut_evenly(top + 1, std::span(hosts).subspan(1), fanout);
}

}  // namespace iolaus
