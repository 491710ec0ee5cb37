// The side of a proxy that a scheduler, or a person, started: it calls the root and follows its orders.
#pragma once

#include "tree/start/starter.hpp"

namespace iolaus::start {

/// Given the arguments from `--call` on. Throws Error.
ParentConnection call_back(const std::vector<std::string>& arguments);

}  // namespace iolaus::start
