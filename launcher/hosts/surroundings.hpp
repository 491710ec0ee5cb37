// What a job takes over from the place where mpiexec was started.
#pragma once

#include <string>

#include "base/environment.hpp"

namespace iolaus::planning {

/// Spelt as $PWD where that is accurate, since other hosts may lack the real path. Throws Error.
std::string current_directory(const Environment& environment);
/// `path` as seen from `directory`. Either may be empty.
std::string path_from(const std::string& directory, std::string_view path);

/// Where mpiexec is itself a rank, leaves out what describes that rank and its job.
Environment without_enclosing_job(const Environment& environment);

/// The CPUs that this process may use.
std::uint32_t usable_cpu_count();

}  // namespace iolaus::planning
