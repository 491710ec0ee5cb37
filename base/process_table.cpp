#include "base/process_table.hpp"

#include <unistd.h>

#include <set>

#include "base/files.hpp"
#include "base/process_stat.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

/// In the /proc of another PID namespace, our processes' numbers belong to unrelated processes.
bool proc_is_ours() {
    return parse_number<pid_t>(read_link("/proc/self")) == getpid();
}

std::set<pid_t> list_own_children() {
    std::set<pid_t> children;
    for (const std::string& thread : list_directory("/proc/self/task")) {
        const std::string text = read_file("/proc/self/task/" + thread + "/children").value_or("");
        for (const std::string_view word : split_words(text)) {
            if (const auto child = parse_number<pid_t>(word)) children.insert(*child);
        }
    }
    return children;
}

std::set<pid_t> list_all_processes() {
    std::set<pid_t> pids;
    for (const std::string& name : list_directory("/proc")) {
        if (const auto pid = parse_number<pid_t>(name)) pids.insert(*pid);
    }
    return pids;
}

}  // namespace

ProcessTable ProcessTable::read(Scope scope) {
    ProcessTable table;
    if (!proc_is_ours()) return table;
    const std::set<pid_t> own_children = list_own_children();
    std::set<pid_t> hidden_children = own_children;
    // A kernel without CONFIG_PROC_CHILDREN lists no children, so they must be searched for.
    for (const pid_t pid : scope == Scope::all || own_children.empty() ? list_all_processes() : own_children) {
        if (const auto stat = read_process_stat(pid)) {
            table.by_parent_.emplace(stat->parent, Process{pid, stat->parent, stat->group,
                                                           printable(stat->name), stat->is_zombie()});
            hidden_children.erase(pid);
        }
    }
    // With hidepid, /proc also hides those of a user's own processes that cannot be traced: programs that are
    // set-uid, have capabilities or are not readable. Each of them becomes our child once its parents have
    // ended.
    for (const pid_t pid : hidden_children) {
        if (const pid_t group = getpgid(pid); group >= 0)
            table.by_parent_.emplace(getpid(), Process{pid, getpid(), group, "hidden process"});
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
