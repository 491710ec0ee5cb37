// iolaus pool [HOST OPTIONS] [--] COMMAND...
#pragma once

#include <string>
#include <vector>

namespace iolaus::pool {

/// `arguments` follow the word "pool". Returns the exit status, or throws Error.
int run_pool_command(const std::vector<std::string>& arguments);

}  // namespace iolaus::pool
