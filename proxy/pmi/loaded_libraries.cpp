#include "proxy/pmi/loaded_libraries.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/process_table.hpp"
#include "base/text.hpp"

namespace iolaus {

std::optional<LoadedLibrary> find_loaded_library(pid_t pid, const FileNameTest& matches) {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", pid), 16 << 20).value_or("");
    for (const std::string_view line : split(maps, '\n')) {
        const std::size_t path = line.find('/');
        if (path != line.npos && matches(line.substr(line.rfind('/') + 1))) {
            return LoadedLibrary{pid, std::string(line.substr(path))};
        }
    }
    return std::nullopt;
}

std::optional<LoadedLibrary> find_loaded_library_below(pid_t rank, const FileNameTest& matches) {
    if (auto library = find_loaded_library(rank, matches)) return library;
    for (const Process& process : ProcessTable::read().descendants(rank)) {
        if (auto library = find_loaded_library(process.pid, matches)) return library;
    }
    return std::nullopt;
}

}  // namespace iolaus
