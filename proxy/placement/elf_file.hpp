// What an ELF file asks of the dynamic loader.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace iolaus::placement {

struct ElfNeeds {
    std::vector<std::string> libraries;
    std::string rpath;
    std::string runpath;
};

/// Returns nothing for a file that is missing, damaged, static, a script, or built for another word size.
std::optional<ElfNeeds> read_elf_needs(const std::string& path);

}  // namespace iolaus::placement
