// The CPUs that a thread may run on.
#pragma once

#include <sys/types.h>

#include "base/ranges.hpp"

namespace iolaus {

/// Thread 0 is the caller. Returns the empty set, with errno set, if the thread has exited.
RangeSet affinity_of(pid_t thread);

}  // namespace iolaus
