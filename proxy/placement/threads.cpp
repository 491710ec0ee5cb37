#include "proxy/placement/threads.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint32_t>::max();

/// A number as OpenMP runtimes read it. One that is too large for us is `unlimited`.
std::optional<std::uint64_t> openmp_number(std::string_view text) {
    text = trim(text);
    if (text.starts_with('+')) text.remove_prefix(1);
    if (text.empty() || text.find_first_not_of("0123456789") != text.npos) return std::nullopt;
    return parse_number<std::uint32_t>(text).value_or(unlimited);
}

std::uint64_t max_threads(const Environment& environment) {
    const std::uint64_t limit = openmp_number(environment.get("OMP_THREAD_LIMIT").value_or("")).value_or(0);
    return limit > 0 ? limit : unlimited;
}

/// How many nested regions may each have a team of threads.
std::uint64_t max_active_levels(const Environment& environment) {
    if (const auto levels = openmp_number(environment.get("OMP_MAX_ACTIVE_LEVELS").value_or("")))
        return *levels;
    return lower_case(trim(environment.get("OMP_NESTED").value_or(""))) == "false" ? 1 : unlimited;
}

}  // namespace

std::optional<std::uint32_t> openmp_threads(const Environment& environment) {
    const std::optional<std::string> list = environment.get("OMP_NUM_THREADS");
    if (!list) return std::nullopt;
    const std::uint64_t thread_limit = max_threads(environment);
    const std::uint64_t level_limit = max_active_levels(environment);
    std::uint64_t threads = 1;
    std::uint64_t active_levels = 0;
    for (const std::string_view item : split(*list, ',')) {
        const std::uint64_t team = openmp_number(item).value_or(0);
        if (team == 0) return std::nullopt;
        if (team > 1 && ++active_levels <= level_limit) threads = std::min(threads * team, thread_limit);
    }
    return static_cast<std::uint32_t>(threads);
}

Threads default_openmp_threads(const Environment& environment, std::size_t cpus) {
    const std::uint64_t count =
        max_active_levels(environment) == 0 ? 1 : std::min<std::uint64_t>(cpus, max_threads(environment));
    return {static_cast<std::uint32_t>(count), Threads::Origin::openmp_default};
}

Threads threads_per_rank(const PlacementRequest& request, std::optional<std::uint32_t> openmp_threads) {
    if (request.cpus_per_rank) return {std::max(*request.cpus_per_rank, 1U), Threads::Origin::option};
    if (openmp_threads) return {*openmp_threads, Threads::Origin::variable};
    if (request.scheduler_cpus_per_rank) {
        return {std::max(*request.scheduler_cpus_per_rank, 1U), Threads::Origin::scheduler};
    }
    return {};
}

}  // namespace iolaus::placement
