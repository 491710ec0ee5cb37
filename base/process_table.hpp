// A snapshot of the process tree, from /proc.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace iolaus {

struct Process {
    pid_t pid = 0;
    pid_t parent = 0;
    pid_t group = 0;
    std::string name;  ///< for messages, with control characters escaped
    bool is_zombie = false;
};

class ProcessTable {
public:
    /// A large host has thousands of processes, and each takes three system calls to read.
    enum class Scope { all, own_children };

    /// Without a /proc of our own PID namespace, the table is empty.
    static ProcessTable read(Scope scope = Scope::all);

    /// Parents come before their children. Zombies are left out, and so is a process that is `spared`,
    /// together with its descendants.
    std::vector<Process> descendants(pid_t ancestor,
                                     const std::function<bool(const Process&)>& spared = {}) const;
    /// Includes zombies.
    std::vector<Process> children(pid_t parent) const;

private:
    std::unordered_multimap<pid_t, Process> by_parent_;
};

}  // namespace iolaus
