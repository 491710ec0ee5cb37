#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

const std::vector<Domain>& Topology::at(Level level) const {
    static const std::vector<Domain> none;
    const auto found = levels.find(level);
    return found == levels.end() ? none : found->second;
}

RangeSet Topology::numbers_of(Level level, const RangeSet& some_cpus) const {
    RangeSet numbers;
    for (const Domain& domain : at(level)) {
        if (overlap(domain.cpus, some_cpus)) numbers.add(domain.number);
    }
    return numbers;
}

Topology Topology::restricted_to(const RangeSet& allowed) const {
    Topology rest = *this;
    rest.cpus = cpus.intersection(allowed);
    for (auto& [level, domains] : rest.levels) {
        for (Domain& domain : domains) {
            RangeSet kept = domain.cpus.intersection(allowed);
            domain.is_whole = domain.is_whole && kept == domain.cpus;
            domain.cpus = std::move(kept);
        }
        std::erase_if(domains, [](const Domain& domain) { return domain.cpus.empty(); });
    }
    return rest;
}

}  // namespace iolaus::placement
