// The side of a proxy that a scheduler, or a person, started: it calls the root and follows its orders.
#pragma once

#include "tree/start/starter.hpp"

namespace iolaus::start {

/// Given the arguments from `--connection` on. Throws Error.
ParentConnection connect_back(const std::vector<std::string>& arguments);

}  // namespace iolaus::start
