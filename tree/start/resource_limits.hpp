// The limits that a job script raises with ulimit. A login or a PBS task would start without them.
#pragma once

#include <cstdint>

#include "base/wire.hpp"

namespace iolaus {

class Children;

/// Soft limits.
struct ResourceLimits {
    std::uint64_t stack = 0;
    std::uint64_t core = 0;
    std::uint64_t locked_memory = 0;
    std::uint64_t open_files = 0;

    static ResourceLimits of_this_process();

    IOLAUS_FIELDS(stack, core, locked_memory, open_files)
};

/// Raises the limits that our children inherit, as far as this host's hard limits allow. It lowers none:
/// a login node's small limit of locked memory would break the fabric on a compute node.
void raise_limits(const ResourceLimits& wanted, Children& children);

}  // namespace iolaus
