// The MPI standard's `soft`: the acceptable rank counts, as in 2:10:2,7.
#pragma once

#include <cstdint>
#include <string_view>

namespace iolaus::planning {

/// Of the counts from 1 to `most`: the largest that fits in `room`, else the smallest.
/// Ranges are never written out, so they may be of any size. Throws Error.
std::uint32_t choose_soft_count(std::string_view counts, std::uint32_t most, std::uint64_t room);

}  // namespace iolaus::planning
