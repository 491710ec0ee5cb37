// Ranks whose command starts a container, such as `apptainer exec image ./app`.
#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"

namespace iolaus {

/// Whether the command mentions Apptainer, Singularity or an image of theirs. A script is not looked into.
bool starts_container(const std::vector<std::string>& command);

/// If the command asks for a clean environment, adds the variables that carry ours into the container. Without
/// them each rank would run as a job of its own. Ours are those that differ from the `users`.
void keep_variables_in_container(const std::vector<std::string>& command, const Environment& users,
                                 Environment& variables);

}  // namespace iolaus
