// The task manager (TM) of OpenPBS, PBS Professional and Torque, loaded at run time.
#pragma once

#include <vector>

#include "base/environment.hpp"

namespace iolaus::task_manager {

// These are the types of tm.h, which is alike in all three.
using NodeId = int;
using Event = int;
using TaskId = unsigned;

/// A started session with the local pbs_mom. poll() fills in what spawn() and obit() were pointed at.
struct Library {
    int (*spawn)(int argc, char** argv, char** envp, NodeId where, TaskId* task, Event* event) = nullptr;
    int (*obit)(TaskId task, int* status, Event* event) = nullptr;
    int (*poll)(Event awaited, Event* happened, int wait, int* error) = nullptr;
    int (*finalize)() = nullptr;
    std::vector<NodeId> nodes;  ///< one for each line of the node file
};

/// Takes the first library whose tm_init succeeds. Throws Error.
Library connect(const Environment& environment);

std::string describe_error(int code);

}  // namespace iolaus::task_manager
