// An excess in words: the arithmetic, where each figure came from, and what would fit.
#include <fmt/core.h>

#include "base/text.hpp"
#include "proxy/placement/oversubscription.hpp"

namespace iolaus::placement {
namespace {

std::string_view name_source(Threads::Source source) {
    switch (source) {
    case Threads::Source::option: return "--cpus-per-rank";
    case Threads::Source::variable: return "OMP_NUM_THREADS";
    case Threads::Source::scheduler: return "SLURM_CPUS_PER_TASK";
    case Threads::Source::openmp_default: return "OpenMP, with OMP_NUM_THREADS unset";
    case Threads::Source::unknown: break;
    }
    return "";
}

std::string describe_supply(const Excess& excess, const Wording& wording) {
    std::string cpus = fmt::format("on {:.4g} CPU{}", excess.supply, excess.supply == 1 ? "" : "s");
    switch (excess.limit) {
    case Excess::Limit::quota: return cpus + " (cgroup quota)";
    case Excess::Limit::binding: return fmt::format("{} (bound to {})", cpus, name_cpus(excess.cpus));
    case Excess::Limit::overlap: return "with bindings that overlap on " + name_cpus(excess.cpus);
    case Excess::Limit::cpus: break;
    }
    return wording.mask_source.empty() ? cpus : fmt::format("{} ({})", cpus, wording.mask_source);
}

std::string suggest_remedy(const Excess& excess, const Wording& wording) {
    if (wording.ranks_option.empty()) return "spawn fewer ranks or threads, or spawn them on other hosts";
    if (excess.limit == Excess::Limit::overlap) return "use -bind-to auto, or give each rank CPUs of its own";

    const std::size_t cpus = std::max<std::size_t>(1, static_cast<std::size_t>(excess.supply));
    std::size_t ranks = 0;
    for (const auto& [threads, count] : excess.ranks) ranks += count;
    const Threads widest = excess.ranks.rbegin()->first;
    std::vector<std::string> choices;
    if (excess.limit == Excess::Limit::binding) {
        choices.emplace_back("-bind-to auto");
    } else if (widest.count <= cpus && widest.source != Threads::Source::openmp_default) {
        choices.push_back(fmt::format("{} {}", wording.ranks_option, cpus / widest.count));
    }
    const std::string_view setting =
        widest.source == Threads::Source::option ? "--cpus-per-rank " : "OMP_NUM_THREADS=";
    if (widest.count > 1 && ranks <= cpus) choices.push_back(fmt::format("{}{}", setting, cpus / ranks));
    if (choices.empty()) return fmt::format("use {} {} and {}1", wording.ranks_option, cpus, setting);
    return "use " + join(choices, " or ");
}

}  // namespace

std::string describe_ranks(const std::map<Threads, std::size_t>& ranks) {
    std::vector<std::string> terms;
    for (auto kind = ranks.rbegin(); kind != ranks.rend(); ++kind) {
        const auto& [threads, count] = *kind;
        terms.push_back(counted(count, "rank"));
        if (threads.source == Threads::Source::unknown) continue;
        terms.back() +=
            fmt::format(" x {} ({})", counted(threads.count, "thread"), name_source(threads.source));
    }
    return join(terms, " + ");
}

Shortage describe(const Excess& excess, const Wording& wording) {
    std::uint64_t demand = excess.earlier_threads;
    for (const auto& [threads, count] : excess.ranks) demand += threads.count * count;
    std::string ranks = describe_ranks(excess.ranks);
    if (excess.earlier_ranks > 0) {
        ranks += fmt::format(" + {} already running", counted(excess.earlier_ranks, "rank"));
        if (excess.earlier_threads > excess.earlier_ranks)
            ranks += fmt::format(" ({} threads)", excess.earlier_threads);
    }
    return {.load = excess.limit == Excess::Limit::overlap ? 1 : static_cast<double>(demand) / excess.supply,
            .arithmetic = ranks + " " + describe_supply(excess, wording),
            .remedy = suggest_remedy(excess, wording)};
}

}  // namespace iolaus::placement
