// Whether a program will start OpenMP threads, told from its files without running it.
#pragma once

#include "base/environment.hpp"

namespace iolaus::placement {

/// Follows the program's libraries as the loader would find them in that environment.
/// A runtime that is linked statically, or loaded by dlopen or from a script, goes unseen.
bool links_openmp(const std::string& program, const Environment& environment, const std::string& directory);

}  // namespace iolaus::placement
