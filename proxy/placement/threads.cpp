#include "proxy/placement/threads.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

/// The variable's positive value, or no limit at all.
std::uint64_t openmp_limit(const Environment& environment, std::string_view name) {
    const std::uint32_t value =
        parse_number<std::uint32_t>(trim(environment.get(name).value_or(""))).value_or(0);
    return value > 0 ? value : std::numeric_limits<std::uint32_t>::max();
}

}  // namespace

std::optional<std::uint32_t> openmp_threads(const Environment& environment) {
    const std::optional<std::string> list = environment.get("OMP_NUM_THREADS");
    if (!list) return std::nullopt;
    const std::uint64_t most_threads = openmp_limit(environment, "OMP_THREAD_LIMIT");
    const std::uint64_t most_levels = openmp_limit(environment, "OMP_MAX_ACTIVE_LEVELS");
    std::uint64_t threads = 1;
    std::uint64_t active_levels = 0;
    for (const std::string_view item : split(*list, ',')) {
        const std::uint32_t team = parse_number<std::uint32_t>(trim(item)).value_or(0);
        if (team == 0) return std::nullopt;
        if (team > 1 && ++active_levels <= most_levels) threads = std::min(threads * team, most_threads);
    }
    return static_cast<std::uint32_t>(threads);
}

Threads default_openmp_threads(const Environment& environment, std::size_t cpus) {
    const std::uint64_t count = std::min<std::uint64_t>(cpus, openmp_limit(environment, "OMP_THREAD_LIMIT"));
    return {static_cast<std::uint32_t>(count), Threads::Source::openmp_default};
}

Threads threads_per_rank(const PlacementRequest& request, std::optional<std::uint32_t> openmp_threads) {
    if (request.cpus_per_rank) return {std::max(*request.cpus_per_rank, 1U), Threads::Source::option};
    if (openmp_threads) return {*openmp_threads, Threads::Source::variable};
    if (request.scheduler_cpus_per_rank) {
        return {std::max(*request.scheduler_cpus_per_rank, 1U), Threads::Source::scheduler};
    }
    return {};
}

}  // namespace iolaus::placement
