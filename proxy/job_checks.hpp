// The checks that each host runs on a job, so that predictable failures are found before any rank starts.
#pragma once

#include "proxy/local_job.hpp"

namespace iolaus {

// These two may block on a file system. They throw Error.
/// Checks each program, directory and architecture, and fills in the job's `apps`.
void check_apps(LocalJob& job, const Host& host, const Environment& login, StarterKind starter);
/// Makes the directory of --output-dir, if one is wanted.
void check_output_directory(const OutputSettings& output);

/// Returns how many descriptors are spare beyond these. Throws Error where `limit` leaves no room for them.
std::size_t reserve_descriptors(std::size_t ranks, std::size_t wanted, std::size_t limit);

}  // namespace iolaus
