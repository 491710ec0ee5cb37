// Reads the stacks of Python interpreters with py-spy, which knows the layout of each version's memory.
#pragma once

#include <sys/types.h>

#include <map>

#include "proxy/insight/python_frames.hpp"

namespace iolaus::insight {

struct PythonStacks {
    std::map<pid_t, PythonBacktrace> threads;
    std::string advice;  ///< why there are none, and what would help
};

/// Parses the output of `py-spy dump --json` for the process, or else its error message.
PythonStacks parse_py_spy_dump(std::string_view output, pid_t process);

/// The caller holds the processes stopped. This blocks for at most a few seconds, however many they are.
std::map<pid_t, PythonStacks> read_python_stacks(const std::vector<pid_t>& processes);

}  // namespace iolaus::insight
