// Reads an ELF file's dynamic section: the libraries that it needs, and its search paths.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iolaus {

struct ElfNeeds {
    std::vector<std::string> libraries;
    std::string rpath;
    std::string runpath;
};

/// Returns nothing for a file that is missing, damaged, static, a script, or built for another word size.
std::optional<ElfNeeds> read_elf_needs(const std::string& path);

struct FilePatch {
    std::uint64_t offset = 0;
    std::string bytes;
};

/// What to change in a copy of the file, so that LD_LIBRARY_PATH decides which libraries it gets. The loader
/// tries a DT_RPATH before that variable but a DT_RUNPATH after it, and seeks no name that has a slash.
std::vector<FilePatch> patches_to_prefer_library_path(const std::string& path);

}  // namespace iolaus
