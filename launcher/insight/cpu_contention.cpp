#include "launcher/insight/cpu_contention.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace iolaus::insight {

/// A CPU with more demand than this is overloaded, even allowing for the error of our measurements.
constexpr double overfull_demand = 1.15;

CpuContention::CpuContention(const std::vector<const RankUsage*>& ranks, const RangeSet& host_cpus)
    : host_cpus_(host_cpus.size()) {
    for (const RankUsage* rank : ranks) {
        if (!(rank->wall > 0.0)) continue;
        const double demand = (rank->cpu.value_or(0) + rank->cpu_wait.value_or(0)) / *rank->wall;
        const double part = demand / static_cast<double>(rank->cpus.size());
        demand_ += demand;
        for (const std::uint32_t number : rank->cpus.members()) {
            Cpu& cpu = cpus_[number];
            cpu.demand += part;
            cpu.largest_part = std::max(cpu.largest_part, part);
        }
    }
}

CpuContention::Cause CpuContention::cause_for(const RankUsage& rank) const {
    Cpu sum;
    for (const std::uint32_t number : rank.cpus.members()) {
        sum.demand += cpus_.at(number).demand;
        sum.largest_part += cpus_.at(number).largest_part;
    }
    if (sum.demand <= overfull_demand * static_cast<double>(rank.cpus.size())) return Cause::other_programs;
    return sum.demand <= overfull_demand * sum.largest_part ? Cause::own_threads : Cause::other_ranks;
}

std::string CpuContention::explain(Cause cause, const std::vector<const RankUsage*>& ranks,
                                   const OptionsInUse& options) const {
    RangeSet cpus;
    for (const RankUsage* rank : ranks) cpus.add(rank->cpus);
    const std::string place = (cpus.size() == 1 ? "CPU " : "CPUs ") + cpus.text();
    const bool is_one = ranks.size() == 1;
    const bool is_bound = ranks.front()->cpus.size() < host_cpus_;
    const bool host_has_room = demand_ <= overfull_demand * static_cast<double>(host_cpus_);
    const bool could_bind = !options.binds_automatically;
    if (cause == Cause::other_programs) {
        const char* also = could_bind ? ", or try -bind-to auto" : "";
        return fmt::format("other work was using {}; look for other programs there{}", place,
                           is_bound ? ", or for a second job that is bound alike" : also);
    }
    if (cause == Cause::own_threads) {
        const char* also =
            could_bind ? ", or try -bind-to auto with --cpus-per-rank" : ", or raise --cpus-per-rank";
        return fmt::format("{} threads or child processes share {}; use fewer of them{}",
                           is_one ? "its" : "their", place, is_bound ? also : "");
    }
    const std::string sharing = (is_one ? "it shares " : "they share ") + place;
    if (could_bind && (is_bound || host_has_room)) {
        return sharing + "; try -bind-to auto" + (host_has_room ? "" : ", with fewer ranks or threads");
    }
    const bool sleeps = options.sleeps || std::all_of(ranks.begin(), ranks.end(), [](const RankUsage* rank) {
                            return rank->mpi_detail.sleeps;
                        });
    return sharing + "; run fewer ranks (-ppn) or threads" + (sleeps ? "" : ", or try --wait=sleep");
}

}  // namespace iolaus::insight
