#include "pmi/fence.hpp"

namespace iolaus {

std::optional<Fence> FenceGatherer::add(Fence part, const RangeSet& below) {
    const auto [entry, is_first] = open_.try_emplace(part.name);
    Fence& sum = entry->second;
    if (is_first) {
        sum = std::move(part);
    } else {
        sum.arrived += part.arrived;
        sum.data += part.data;
    }
    if (sum.arrived < sum.hosts.intersection(below).size()) return std::nullopt;
    return std::move(open_.extract(entry).mapped());
}

}  // namespace iolaus
