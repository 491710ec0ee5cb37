// The shared libraries that a program links, read from its files without running it.
//
// Nearly every launch needs this, so it uses neither libelf nor `ld.so --list`. Loading the first would add 3%
// to the CPU time of a small launch, and running the second 14% or more.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"

namespace iolaus {

struct LinkedLibrary {
    std::string_view name;  ///< as the file that needs it spells it, such as "libmpi.so.12"
    std::string_view needed_by;  ///< the name of another library; empty for the program itself
    std::string_view needed_by_path;  ///< where that library, or the program, was found
};

enum class NextStep : std::uint8_t { open, skip, stop };

/// Visits the libraries breadth first, and finds them as the loader would in that environment.
/// The visitor says whether to open each one and visit what it needs. Language runtimes are never opened.
/// Relative search paths start in `directory`, the rank's working directory, or in ours if it is empty.
void visit_linked_libraries(const std::string& program, const Environment& environment,
                            const std::function<NextStep(const LinkedLibrary&)>& visit,
                            const std::string& directory = "");

struct FoundLibrary {
    std::string name;
    std::string path;
};

/// The same search, with no limit and no exception for runtimes. Libraries that are not found are left out.
std::vector<FoundLibrary> find_linked_libraries(const std::string& program, const Environment& environment,
                                                const std::string& directory);

/// The file name up to its first dot or dash: "lib/libgomp-a34b3233.so.1" gives "libgomp".
std::string_view library_stem(std::string_view library);
/// `stems` are separated by spaces.
bool is_library_among(std::string_view stems, std::string_view library);

}  // namespace iolaus
