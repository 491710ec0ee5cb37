// How many threads a rank will keep busy.
#pragma once

#include "base/environment.hpp"
#include "tree/placement_request.hpp"

namespace iolaus::placement {

struct Threads {
    enum class Origin : std::uint8_t { unknown, option, variable, scheduler, openmp_default };
    std::uint32_t count = 1;
    Origin source = Origin::unknown;

    std::optional<std::uint32_t> if_known() const {
        return source == Origin::unknown ? std::nullopt : std::optional(count);
    }
    friend bool operator<(const Threads& one, const Threads& other) {
        return std::pair(one.count, one.source) < std::pair(other.count, other.source);
    }
};

/// What OMP_NUM_THREADS asks for, with nested levels multiplied. Unset if a runtime would ignore it.
std::optional<std::uint32_t> openmp_threads(const Environment& environment);

/// The threads that a runtime starts on that many CPUs if OMP_NUM_THREADS is unset.
Threads default_openmp_threads(const Environment& environment, std::size_t cpus);

Threads threads_per_rank(const PlacementRequest& request, std::optional<std::uint32_t> openmp_threads);

}  // namespace iolaus::placement
