// How long a batch job has left, as its scheduler states it.
#pragma once

#include <chrono>
#include <ctime>
#include <optional>

#include "base/environment.hpp"

namespace iolaus::insight {

/// Nothing if it is unknown.
using TimeLeft = std::optional<std::chrono::seconds>;
constexpr std::chrono::seconds no_time_limit = std::chrono::hours(24 * 365 * 10);

/// Slurm 23.02 and later set this when the job starts. It does not follow a suspension or a change of the
/// limit.
TimeLeft time_left_by_variable(const Environment& environment, std::time_t now);
/// Reads the output of `squeue --format='%A %e'`, with times in seconds since 1970. That end time is what Slurm
/// enforces; the time left that it prints is rounded. Every part of an array or a heterogeneous job is listed.
TimeLeft parse_squeue_time_left(std::string_view listing, std::string_view job, std::time_t now);
/// Reads the output of `qstat -f`, from OpenPBS, PBS Pro or Torque.
TimeLeft parse_qstat_time_left(std::string_view listing, std::time_t now);

bool is_in_batch_job(const Environment& environment);
/// Runs squeue or qstat, for up to a few seconds. Call it on a worker thread.
TimeLeft ask_time_left(const Environment& environment);

}  // namespace iolaus::insight
