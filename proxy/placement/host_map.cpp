#include "proxy/placement/host_map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

bool has_part_of_a_core(const Topology& host, const RangeSet& cpus) {
    const std::vector<Domain>& cores = host.at(Level::core);
    return std::any_of(cores.begin(), cores.end(), [&](const Domain& core) {
        return overlap(core.cpus, cpus) && !without(core.cpus, cpus).empty();
    });
}

/// "bound to 2 cores each".
std::string describe_binding_widths(const Topology& host, const std::vector<Load>& ranks) {
    const bool splits_cores = std::any_of(
        ranks.begin(), ranks.end(), [&](const Load& rank) { return has_part_of_a_core(host, rank.cpus); });
    RangeSet widths;
    std::size_t unbound = 0;
    for (const Load& rank : ranks) {
        const std::size_t width = (splits_cores ? rank.cpus : host.numbers_of(Level::core, rank.cpus)).size();
        if (width == 0) ++unbound;
        if (width > 0) widths.add(static_cast<std::uint32_t>(width));
    }
    if (widths.empty()) return "not bound";
    return fmt::format("bound to {}{} each{}", widths.size() > 1 ? fmt::format("{} to ", widths.front()) : "",
                       counted(widths.back(), splits_cores ? "CPU" : "core"),
                       unbound > 0 ? fmt::format(" ({} not bound)", unbound) : "");
}

std::string summarise_host(const Topology& host, const CpuRequest& cpu_request, const RangeSet& usable) {
    std::map<Threads, std::size_t> kinds;
    for (const Load& rank : cpu_request.ranks) ++kinds[rank.threads];
    const std::size_t cores = host.numbers_of(Level::core, usable).size();
    return fmt::format("{} on {}{}, {}", describe_ranks(kinds), counted(cores, "core"),
                       cores == usable.size() ? "" : fmt::format(" ({} CPUs)", usable.size()),
                       describe_binding_widths(host, cpu_request.ranks));
}

class CoreClassifier {
public:
    CoreClassifier(const CpuRequest& cpu_request, const RangeSet& usable, RangeSet claimed)
        : ranks_(cpu_request.ranks),
          usable_(usable),
          held_(std::move(claimed)),
          overloaded_(overloaded_cpus(cpu_request, usable)) {
        for (const Load& rank : cpu_request.earlier) held_.add(rank.cpus);
    }

    CoreRun classify(const RangeSet& core) const {
        if (!overlap(core, usable_)) return {1, CoreUse::forbidden};
        CoreRun run{1, CoreUse::used};
        RangeSet unbound;
        for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
            if (ranks_[rank].cpus.empty()) unbound.add(rank);
            if (overlap(ranks_[rank].cpus, core)) run.local_ranks.add(rank);
        }
        if (run.local_ranks.size() + (overlap(core, held_) ? 1 : 0) > 1) run.use = CoreUse::shared;
        if (overlap(core, overloaded_)) run.use = CoreUse::overloaded;
        // Unbound ranks may run anywhere; they are shown on the cores that no rank is bound to.
        if (run.local_ranks.empty()) run.local_ranks = unbound;
        if (run.local_ranks.empty()) run.use = overlap(core, held_) ? CoreUse::other_job : CoreUse::idle;
        return run;
    }

private:
    const std::vector<Load>& ranks_;
    const RangeSet& usable_;
    RangeSet held_;
    RangeSet overloaded_;
};

MapSection section_at(const Topology& host, const Domain& core) {
    const RangeSet packages = host.numbers_of(Level::package, core.cpus);
    const RangeSet nodes = host.numbers_of(Level::numa, core.cpus);
    MapSection section{.package = packages.empty() ? 0 : packages.front(), .first_core = core.number};
    const bool splits_packages =
        host.at(Level::numa).size() > std::max<std::size_t>(1, host.at(Level::package).size());
    if (splits_packages && !nodes.empty()) section.numa = nodes.front();
    return section;
}

}  // namespace

HostMap map_host(const Topology& host, const CpuRequest& cpu_request, const RangeSet& usable,
                 const RangeSet& claimed) {
    HostMap map{.summary = summarise_host(host, cpu_request, usable)};
    const CoreClassifier classifier(cpu_request, usable, claimed);
    for (const Domain& core : host.at(Level::core)) {
        MapSection section = section_at(host, core);
        if (map.sections.empty() || map.sections.back().package != section.package ||
            map.sections.back().numa != section.numa) {
            map.sections.push_back(std::move(section));
        }
        std::vector<CoreRun>& runs = map.sections.back().runs;
        CoreRun run = classifier.classify(core.cpus);
        if (!runs.empty() && runs.back().use == run.use && runs.back().local_ranks == run.local_ranks) {
            ++runs.back().cores;
        } else {
            runs.push_back(std::move(run));
        }
    }
    return map;
}

}  // namespace iolaus::placement
