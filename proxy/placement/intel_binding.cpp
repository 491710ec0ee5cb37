// The ranks are shared out among packages and NUMA nodes, and then each share takes its domains there.
#include "proxy/placement/intel_binding.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace iolaus::placement {
namespace {

using CpuSets = std::vector<RangeSet>;
using PinOrder = IntelPinning::Order;

/// The size of one of `parts` nearly equal parts of `total`. The first parts are the larger ones.
std::size_t size_of_part(std::size_t total, std::size_t parts, std::size_t index) {
    return total / parts + (index < total % parts ? 1 : 0);
}

CpuSets joined_into(const CpuSets& sets, std::size_t parts) {
    CpuSets joined(parts);
    auto next = sets.begin();
    for (std::size_t part = 0; part < parts; ++part) {
        for (std::size_t left = size_of_part(sets.size(), parts, part); left > 0; --left)
            joined[part].add(*next++);
    }
    return joined;
}

CpuSets repeated_to(const CpuSets& sets, std::size_t count) {
    CpuSets repeated;
    for (std::size_t index = 0; index < count; ++index) repeated.push_back(sets[index % sets.size()]);
    return repeated;
}

class IntelPinner {
public:
    IntelPinner(Topology host, const IntelPinning& pinning, std::size_t domain_size)
        : host_(std::move(host)), pinning_(pinning), domain_size_(domain_size) {}

    CpuSets pin(std::size_t ranks) const {
        if (pinning_.takes_first_objects) return first_objects(ranks);
        const CpuSets all = fixed_domains(host_.cpus);
        if (all.empty() && ranks > host_.cpus.size())
            return repeated_to(objects(Level::core, host_.cpus), ranks);
        if (!all.empty() && ranks > all.size()) return repeated_to(all, ranks);
        const CpuSets packages = objects(Level::package, host_.cpus);
        if (pinning_.order == PinOrder::compact || (all.empty() && ranks < packages.size())) {
            return take_domains(host_.cpus, ranks);
        }
        std::vector<CpuSets> of_packages;
        for (std::size_t index = 0; index < packages.size(); ++index) {
            const std::size_t share = size_of_part(ranks, packages.size(), index);
            of_packages.push_back(pin_in_package(packages[index], share, uses_numa_nodes(ranks)));
            if (of_packages.back().size() < share) return take_domains(host_.cpus, ranks);
        }
        return in_rank_order(of_packages, ranks);
    }

private:
    /// The objects inside `scope`, or `scope` itself if the host has no such objects.
    CpuSets objects(Level level, const RangeSet& scope) const {
        CpuSets found;
        for (const Domain& object : host_.at(level)) {
            RangeSet cpus = object.cpus.intersection(scope);
            // Nodes of high-bandwidth memory have the CPUs of the node before them.
            if (!cpus.empty() && (found.empty() || found.back() != cpus)) found.push_back(std::move(cpus));
        }
        return found.empty() ? CpuSets{scope} : found;
    }

    /// One object for each rank, of the largest kind of which there are enough.
    CpuSets first_objects(std::size_t ranks) const {
        for (const Level level : {Level::package, Level::numa, Level::l3}) {
            if (const CpuSets sets = objects(level, host_.cpus); sets.size() >= ranks)
                return repeated_to(sets, ranks);
        }
        CpuSets cores = objects(Level::core, host_.cpus);
        if (ranks > cores.size() && ranks <= host_.cpus.size())
            return repeated_to(objects(Level::hwthread, host_.cpus), ranks);
        for (RangeSet& core : cores) core = {core.front()};
        return repeated_to(cores, ranks);
    }

    bool is_spaced() const { return pinning_.order == PinOrder::spread || pinning_.order == PinOrder::scatter; }
    bool has_fixed_domains() const { return domain_size_ > 0 || !pinning_.domain_object.empty(); }

    CpuSets fixed_domains(const RangeSet& scope) const {
        if (!has_fixed_domains()) return {};
        if (domain_size_ == 0) {
            return objects(std::get<Level>(parse_objects("domain", pinning_.domain_object).kind), scope);
        }
        CpuSets threads = objects(Level::hwthread, scope);
        if (threads.size() < domain_size_) return scope == host_.cpus ? CpuSets{scope} : CpuSets{};
        threads.resize(threads.size() - threads.size() % domain_size_);
        return joined_into(threads, threads.size() / domain_size_);
    }

    bool uses_numa_nodes(std::size_t ranks) const {
        const std::size_t nodes = objects(Level::numa, host_.cpus).size();
        return pinning_.order != PinOrder::bunch || ranks % nodes == 0 ||
               (!has_fixed_domains() && 2 * ranks > objects(Level::core, host_.cpus).size());
    }

    CpuSets pin_in_package(const RangeSet& package, std::size_t ranks, bool by_numa_node) const {
        const CpuSets nodes = objects(Level::numa, package);
        if (!by_numa_node || ranks < nodes.size()) return take_domains(package, ranks);
        CpuSets domains;
        for (std::size_t index = 0; index < nodes.size(); ++index) {
            const CpuSets more = take_domains(nodes[index], size_of_part(ranks, nodes.size(), index));
            domains.insert(domains.end(), more.begin(), more.end());
        }
        return domains.size() == ranks ? domains : take_domains(package, ranks);
    }

    /// Returns nothing if `scope` has too few, or if it holds only a part of a domain.
    CpuSets take_domains(const RangeSet& scope, std::size_t ranks) const {
        if (ranks == 0) return {};
        if (!has_fixed_domains()) return is_spaced() ? divide_by_caches(scope, ranks) : divide(scope, ranks);
        const CpuSets there = fixed_domains(scope);
        if (there.size() < ranks || (domain_size_ == 0 && is_cut(there.front()))) return {};
        CpuSets taken;
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            taken.push_back(there[rank * (is_spaced() ? there.size() / ranks : 1)]);
        }
        return taken;
    }

    bool is_cut(const RangeSet& domain) const {
        const CpuSets whole = fixed_domains(host_.cpus);
        return std::find(whole.begin(), whole.end(), domain) == whole.end();
    }

    /// Divides all of `scope` along the largest objects of which there are enough.
    CpuSets divide(const RangeSet& scope, std::size_t ranks) const {
        for (const Level level : {Level::package, Level::numa, Level::core}) {
            if (const CpuSets sets = objects(level, scope); sets.size() >= ranks)
                return joined_into(sets, ranks);
        }
        if (ranks > scope.size()) return {};
        // The last cores are split into hardware threads.
        const CpuSets cores = objects(Level::core, scope);
        CpuSets domains;
        std::size_t extra = ranks - cores.size();
        for (auto core = cores.rbegin(); core != cores.rend(); ++core) {
            const std::size_t parts = 1 + std::min(extra, core->size() - 1);
            extra -= parts - 1;
            const CpuSets pieces = joined_into(objects(Level::hwthread, *core), parts);
            domains.insert(domains.begin(), pieces.begin(), pieces.end());
        }
        return domains;
    }

    /// Gives each L3 cache its share of the ranks. The last ranks of a share get the cores that are left over.
    CpuSets divide_by_caches(const RangeSet& scope, std::size_t ranks) const {
        const CpuSets caches = objects(Level::l3, scope);
        CpuSets domains;
        for (std::size_t index = 0; index < caches.size(); ++index) {
            CpuSets cores = objects(Level::core, caches[index]);
            const std::size_t share = size_of_part(ranks, caches.size(), index);
            if (share == 0 || share > cores.size()) return divide(scope, ranks);
            std::reverse(cores.begin(), cores.end());
            const CpuSets parts = joined_into(cores, share);
            domains.insert(domains.end(), parts.rbegin(), parts.rend());
        }
        return domains;
    }

    CpuSets in_rank_order(const std::vector<CpuSets>& of_packages, std::size_t ranks) const {
        CpuSets ordered;
        if (pinning_.order != PinOrder::scatter) {
            for (const CpuSets& domains : of_packages)
                ordered.insert(ordered.end(), domains.begin(), domains.end());
            return ordered;
        }
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            ordered.push_back(of_packages[rank % of_packages.size()][rank / of_packages.size()]);
        }
        return ordered;
    }

    Topology host_;
    const IntelPinning& pinning_;
    std::size_t domain_size_;
};

RangeSet cpus_to_pin_to(const Topology& usable, const IntelPinning& pinning, const BindingTask& task) {
    RangeSet cpus = without(usable.cpus, pinning.excluded);
    if (!pinning.included.empty()) cpus = cpus.intersection(pinning.included);
    if (!pinning.listed_domains.empty()) return cpus;
    if (const RangeSet idle = without(cpus, task.busy); !idle.empty()) cpus = idle;
    if (!pinning.one_cpu_per_core) return cpus;
    RangeSet firsts;
    for (const Domain& core : usable.at(Level::core)) {
        if (const RangeSet threads = core.cpus.intersection(cpus); !threads.empty())
            firsts.add(threads.front());
    }
    return firsts;
}

}  // namespace

Bindings pin_as_intel(const Topology& usable, const IntelPinning& pinning, const BindingTask& task) {
    const std::size_t ranks = task.ranks.size();
    const RangeSet cpus = cpus_to_pin_to(usable, pinning, task);
    Bindings bindings{.sharing = Sharing::equal_sets,
                      .holds_cpus = !pinning.listed_domains.empty() || !pinning.included.empty()};
    CpuSets listed;
    bool lacks_cpus = cpus.empty() || (cpus.size() < ranks && !without(pinning.included, usable.cpus).empty());
    for (const RangeSet& domain : pinning.listed_domains) {
        RangeSet part = domain.intersection(cpus);
        lacks_cpus |= listed.size() < ranks && !without(domain, usable.cpus).empty();
        if (!part.empty()) listed.push_back(std::move(part));
    }
    if (lacks_cpus) {
        bindings.notices.push_back(fmt::format(
            "Intel MPI's pinning names CPUs that the job may not use, and they are left out; it may use {}",
            name_cpus(usable.cpus)));
    }
    if (!listed.empty()) {
        bindings.cpus = repeated_to(listed, ranks);
    } else if (!cpus.empty() && pinning.listed_domains.empty()) {
        const std::size_t size =
            pinning.domain_fits_threads ? task.threads.front().value_or(0) : pinning.domain_size;
        bindings.cpus = IntelPinner(usable.restricted_to(cpus), pinning, size).pin(ranks);
    }
    bindings.cpus.resize(ranks);
    return bindings;
}

}  // namespace iolaus::placement
