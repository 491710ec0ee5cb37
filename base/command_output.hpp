// Asking a short-lived command, such as a scheduler's, and waiting for its answer.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace iolaus {

/// Runs the program at the path `arguments[0]`, and returns its stdout. Returns nothing if it cannot run, takes
/// longer than `timeout`, or writes more than 16 MiB. It blocks, so use it only before a launch begins.
std::optional<std::string> command_output(std::vector<std::string> arguments,
                                          std::chrono::milliseconds timeout);

}  // namespace iolaus
