// Making the user's relative paths absolute, since proxies on other hosts start in the login directory.
#pragma once

#include <string>

#include "base/environment.hpp"

namespace iolaus::planning {

/// Spelt as $PWD where that is accurate, since other hosts may lack the real path. Throws Error.
std::string current_directory(const Environment& environment);
/// `path` as seen from `directory`. Either may be empty.
std::string path_from(const std::string& directory, std::string_view path);

}  // namespace iolaus::planning
