// The side of a proxy that a scheduler, or a person, started: it connects to the root and follows its commands.
#pragma once

#include "tree/start/starter.hpp"

namespace iolaus::start {

/// Given the arguments from `--call` on. Throws Error.
ParentConnection connect_back(const std::vector<std::string>& arguments);

}  // namespace iolaus::start
