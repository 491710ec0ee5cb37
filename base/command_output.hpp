// Runs a short-lived command, such as squeue, and collects its output.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace iolaus {

struct CommandOptions {
    /// Set this on a worker thread. The loop's Children then reaps the command, as it must reap every child.
    bool is_reaped_by_loop = false;
    bool includes_stderr = false;
};

/// Runs the program at the path `arguments[0]`, and returns its stdout. Returns nothing if it cannot run, takes
/// longer than `timeout`, or writes more than 16 MiB. It blocks, so use it before a launch or off the loop.
std::optional<std::string> command_output(std::vector<std::string> arguments, std::chrono::milliseconds timeout,
                                          CommandOptions options = {});

}  // namespace iolaus
