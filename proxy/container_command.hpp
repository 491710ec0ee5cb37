// Ranks whose command starts a container, such as `apptainer exec image ./app`.
#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"

namespace iolaus {

/// Whether the command names Apptainer or Singularity, or is an image of theirs. A script is not looked into.
bool starts_container(const std::vector<std::string>& command);

/// Adds to a rank's `variables` what MPI needs in a container. Those that differ from the `users` are ours.
void add_container_variables(const std::vector<std::string>& command, const Environment& users,
                             Environment& variables);

}  // namespace iolaus
