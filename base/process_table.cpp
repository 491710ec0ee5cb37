#include "base/process_table.hpp"

#include <unistd.h>

#include <array>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

/// /proc/PID/stat reads "PID (NAME) STATE PARENT GROUP ...", and NAME may hold anything.
std::optional<Process> parse_stat(pid_t pid, std::string_view stat) {
    constexpr std::size_t threads_field = 17;
    const std::size_t open = stat.find('(');
    const std::size_t close = stat.rfind(')');
    if (open == stat.npos || close == stat.npos) return std::nullopt;
    const auto fields = split_words(stat.substr(close + 1));
    if (fields.size() <= threads_field) return std::nullopt;
    // A process whose first thread has ended shows as a zombie while its other threads run.
    const bool is_zombie = fields[0] == "Z" && fields[threads_field] == "1";
    return Process{.pid = pid,
                   .parent = parse_number<pid_t>(fields[1]).value_or(0),
                   .group = parse_number<pid_t>(fields[2]).value_or(0),
                   .name = std::string(stat.substr(open + 1, close - open - 1)),
                   .is_zombie = is_zombie};
}

/// Another namespace's /proc would name strangers by the numbers of our own processes.
bool proc_is_ours() {
    std::array<char, 32> self{};
    return readlink("/proc/self", self.data(), self.size() - 1) > 0 &&
           parse_number<pid_t>(self.data()) == getpid();
}

}  // namespace

ProcessTable ProcessTable::read() {
    ProcessTable table;
    if (!proc_is_ours()) return table;
    for (const std::string& name : list_directory("/proc")) {
        const auto pid = parse_number<pid_t>(name);
        const auto stat = pid ? read_file("/proc/" + name + "/stat") : std::nullopt;
        if (const auto process = stat ? parse_stat(*pid, *stat) : std::nullopt) {
            table.by_parent_.emplace(process->parent, *process);
        }
    }
    return table;
}

std::vector<Process> ProcessTable::descendants(pid_t ancestor,
                                               const std::function<bool(const Process&)>& spared) const {
    std::vector<Process> found;
    const auto add_children = [&](pid_t parent) {
        for (auto [child, end] = by_parent_.equal_range(parent); child != end; ++child) {
            if (child->second.pid != ancestor && !(spared && spared(child->second))) {
                found.push_back(child->second);
            }
        }
    };
    add_children(ancestor);
    // NOLINTNEXTLINE(modernize-loop-convert): `found` grows meanwhile
    for (std::size_t next = 0; next < found.size(); ++next) add_children(found[next].pid);
    std::erase_if(found, [](const Process& process) { return process.is_zombie; });
    return found;
}

std::vector<Process> ProcessTable::children(pid_t parent) const {
    std::vector<Process> found;
    for (auto [child, end] = by_parent_.equal_range(parent); child != end; ++child)
        found.push_back(child->second);
    return found;
}

}  // namespace iolaus
