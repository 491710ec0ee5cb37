// The CPUs and GPUs that this host can give to a pool.
#pragma once

#include "tree/pool/messages.hpp"

namespace iolaus::pool {

/// `environment` is what a rank would get here. This may block, and does not throw.
HostOpened read_capacity(const Environment& environment);

}  // namespace iolaus::pool
