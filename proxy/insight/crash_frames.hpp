// Finds where a thread crashed, beneath the signal handlers that are on its stack.
#pragma once

#include "proxy/insight/unwinder.hpp"

namespace iolaus::insight {

bool is_in_crash_handler(const Backtrace& backtrace);

/// Takes the backtrace of a thread that is in our handler, and its `frames`. Returns those from the fault
/// outward.
std::vector<Frame> frames_at_fault(const Backtrace& backtrace, const std::vector<Frame>& frames);

}  // namespace iolaus::insight
