// iolaus tasks [OPTIONS] FILE
#pragma once

#include <string>
#include <vector>

namespace iolaus::tasks {

/// `arguments` follow the word "tasks". Returns the exit status, or throws Error.
int run_tasks_command(const std::vector<std::string>& arguments);

}  // namespace iolaus::tasks
