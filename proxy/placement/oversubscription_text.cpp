// The oversubscription message: the counts, where each came from, and what would fit.
#include <fmt/core.h>

#include "base/text.hpp"
#include "proxy/placement/oversubscription.hpp"

namespace iolaus::placement {
namespace {

std::string_view name_origin(Threads::Origin source) {
    switch (source) {
    case Threads::Origin::option: return "--cpus-per-rank";
    case Threads::Origin::variable: return "OMP_NUM_THREADS";
    case Threads::Origin::scheduler: return "SLURM_CPUS_PER_TASK";
    case Threads::Origin::openmp_default: return "OpenMP, with OMP_NUM_THREADS unset";
    case Threads::Origin::unknown: break;
    }
    return "";
}

std::string describe_capacity(const Oversubscription& oversubscription, const MessageContext& context) {
    std::string cpus =
        fmt::format("on {:.4g} CPU{}", oversubscription.capacity, oversubscription.capacity == 1 ? "" : "s");
    switch (oversubscription.limit) {
    case Oversubscription::Limit::quota: return cpus + " (cgroup quota)";
    case Oversubscription::Limit::binding:
        return fmt::format("{} (bound to {})", cpus, name_cpus(oversubscription.cpus));
    case Oversubscription::Limit::overlap:
        return "with bindings that overlap on " + name_cpus(oversubscription.cpus);
    case Oversubscription::Limit::cpus: break;
    }
    return context.mask_source.empty() ? cpus : fmt::format("{} ({})", cpus, context.mask_source);
}

std::string suggest_remedy(const Oversubscription& oversubscription, const MessageContext& context) {
    if (context.ranks_option.empty()) return "spawn fewer ranks or threads, or spawn them on other hosts";
    if (oversubscription.limit == Oversubscription::Limit::overlap)
        return "use -bind-to auto, or give each rank CPUs of its own";

    const std::size_t cpus = std::max<std::size_t>(1, static_cast<std::size_t>(oversubscription.capacity));
    std::size_t ranks = 0;
    for (const auto& [threads, count] : oversubscription.ranks) ranks += count;
    const Threads most_threads = oversubscription.ranks.rbegin()->first;
    std::vector<std::string> choices;
    if (oversubscription.limit == Oversubscription::Limit::binding) {
        choices.emplace_back("-bind-to auto");
    } else if (most_threads.count <= cpus && most_threads.source != Threads::Origin::openmp_default) {
        choices.push_back(fmt::format("{} {}", context.ranks_option, cpus / most_threads.count));
    }
    const std::string_view setting =
        most_threads.source == Threads::Origin::option ? "--cpus-per-rank " : "OMP_NUM_THREADS=";
    if (most_threads.count > 1 && ranks <= cpus) choices.push_back(fmt::format("{}{}", setting, cpus / ranks));
    if (choices.empty()) return fmt::format("use {} {} and {}1", context.ranks_option, cpus, setting);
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
            fmt::format(" x {} ({})", counted(threads.count, "thread"), name_origin(threads.source));
    }
    return join(terms, " + ");
}

Shortage describe(const Oversubscription& oversubscription, const MessageContext& context) {
    std::uint64_t total_threads = oversubscription.earlier_threads;
    for (const auto& [threads, count] : oversubscription.ranks) total_threads += threads.count * count;
    std::string ranks = describe_ranks(oversubscription.ranks);
    if (oversubscription.earlier_ranks > 0) {
        ranks += fmt::format(" + {} already running", counted(oversubscription.earlier_ranks, "rank"));
        if (oversubscription.earlier_threads > oversubscription.earlier_ranks)
            ranks += fmt::format(" ({} threads)", oversubscription.earlier_threads);
    }
    return {.load = oversubscription.limit == Oversubscription::Limit::overlap
                        ? 1
                        : static_cast<double>(total_threads) / oversubscription.capacity,
            .arithmetic = ranks + " " + describe_capacity(oversubscription, context),
            .remedy = suggest_remedy(oversubscription, context)};
}

}  // namespace iolaus::placement
