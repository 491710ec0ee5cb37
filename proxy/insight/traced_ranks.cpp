#include "proxy/insight/traced_ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/insight/frames.hpp"

namespace iolaus::insight {
namespace {

bool has_mpi_library(const ProcessReading& process) {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", process.pid), 64 << 20).value_or("");
    const auto lines = split(maps, '\n');
    return std::any_of(lines.begin(), lines.end(),
                       [](std::string_view line) { return is_mpi_library(file_name_of(line)); });
}

bool is_waiting_wrapper(const ProcessReading& process, const std::vector<ProcessReading>& family) {
    constexpr std::array wrappers = {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "time", "timeout"};
    const auto is_child = [&](const ProcessReading& other) { return other.parent == process.pid; };
    return std::count(wrappers.begin(), wrappers.end(), file_name_of(program_of(process))) > 0 &&
           std::any_of(family.begin(), family.end(), is_child);
}

}  // namespace

std::string program_of(const ProcessReading& process) {
    const std::string path = read_program_path(process.pid);
    return path.empty() ? process.name : path;
}

std::vector<ProcessReading> processes_worth_showing(pid_t rank) {
    constexpr std::size_t most = 16;
    std::vector<ProcessReading> family = read_family(rank);
    std::erase_if(family, [](const ProcessReading& process) {
        return process.rss == 0 && process.threads[0].state == 'Z';
    });
    std::vector<ProcessReading> chosen;
    if (family.size() > 1)
        std::copy_if(family.begin(), family.end(), std::back_inserter(chosen), has_mpi_library);
    if (chosen.empty()) {
        std::copy_if(family.begin(), family.end(), std::back_inserter(chosen),
                     [&](const ProcessReading& process) { return !is_waiting_wrapper(process, family); });
    }
    if (chosen.size() > most) chosen.resize(most);
    return chosen;
}

}  // namespace iolaus::insight
