// Phase one of a launch: all that can be known to fail is found before any rank starts.
#pragma once

#include "proxy/local_job.hpp"

namespace iolaus {

/// Checks the directory and architecture, and returns the program's path. Throws Error.
std::string check_app(const AppPlan& app, const Environment& environment, const Environment& login);
/// Throws Error where `limit` leaves no room for this many more descriptors.
void reserve_descriptors(std::size_t ranks, std::size_t wanted, std::size_t limit);

}  // namespace iolaus
