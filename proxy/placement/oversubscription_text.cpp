// An excess in words: the arithmetic, where each figure came from, and what would fit.
#include <fmt/core.h>

#include "base/text.hpp"
#include "proxy/placement/oversubscription.hpp"

namespace iolaus::placement {
namespace {

std::string_view name_source(Threads::Origin source) {
    switch (source) {
    case Threads::Origin::option: return "--cpus-per-rank";
    case Threads::Origin::variable: return "OMP_NUM_THREADS";
    case Threads::Origin::scheduler: return "SLURM_CPUS_PER_TASK";
    case Threads::Origin::openmp_default: return "OpenMP, with OMP_NUM_THREADS unset";
    case Threads::Origin::unknown: break;
    }
    return "";
}

std::string describe_capacity(const Oversubscription& excess, const Wording& wording) {
    std::string cpus = fmt::format("on {:.4g} CPU{}", excess.capacity, excess.capacity == 1 ? "" : "s");
    switch (excess.limit) {
    case Oversubscription::Limit::quota: return cpus + " (cgroup quota)";
    case Oversubscription::Limit::binding: return fmt::format("{} (bound to {})", cpus, name_cpus(excess.cpus));
    case Oversubscription::Limit::overlap: return "with bindings that overlap on " + name_cpus(excess.cpus);
    case Oversubscription::Limit::cpus: break;
    }
    return wording.mask_source.empty() ? cpus : fmt::format("{} ({})", cpus, wording.mask_source);
}

std::string suggest_remedy(const Oversubscription& excess, const Wording& wording) {
    if (wording.ranks_option.empty()) return "spawn fewer ranks or threads, or spawn them on other hosts";
    if (excess.limit == Oversubscription::Limit::overlap)
        return "use -bind-to auto, or give each rank CPUs of its own";

    const std::size_t cpus = std::max<std::size_t>(1, static_cast<std::size_t>(excess.capacity));
    std::size_t ranks = 0;
    for (const auto& [threads, count] : excess.ranks) ranks += count;
    const Threads widest = excess.ranks.rbegin()->first;
    std::vector<std::string> choices;
    if (excess.limit == Oversubscription::Limit::binding) {
        choices.emplace_back("-bind-to auto");
    } else if (widest.count <= cpus && widest.source != Threads::Origin::openmp_default) {
        choices.push_back(fmt::format("{} {}", wording.ranks_option, cpus / widest.count));
    }
    const std::string_view setting =
        widest.source == Threads::Origin::option ? "--cpus-per-rank " : "OMP_NUM_THREADS=";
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
        if (threads.source == Threads::Origin::unknown) continue;
        terms.back() +=
            fmt::format(" x {} ({})", counted(threads.count, "thread"), name_source(threads.source));
    }
    return join(terms, " + ");
}

Shortage describe(const Oversubscription& excess, const Wording& wording) {
    std::uint64_t cpu_request = excess.earlier_threads;
    for (const auto& [threads, count] : excess.ranks) cpu_request += threads.count * count;
    std::string ranks = describe_ranks(excess.ranks);
    if (excess.earlier_ranks > 0) {
        ranks += fmt::format(" + {} already running", counted(excess.earlier_ranks, "rank"));
        if (excess.earlier_threads > excess.earlier_ranks)
            ranks += fmt::format(" ({} threads)", excess.earlier_threads);
    }
    return {.load = excess.limit == Oversubscription::Limit::overlap
                        ? 1
                        : static_cast<double>(cpu_request) / excess.capacity,
            .arithmetic = ranks + " " + describe_capacity(excess, wording),
            .remedy = suggest_remedy(excess, wording)};
}

}  // namespace iolaus::placement
