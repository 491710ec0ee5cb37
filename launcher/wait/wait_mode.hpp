// The names of the wait modes, for --wait and iolaus wait.
#pragma once

#include "base/error.hpp"
#include "tree/plan.hpp"

namespace iolaus {

/// Throws Error.
inline WaitMode wait_mode_named(std::string_view name) {
    if (name == "auto") return WaitMode::automatic;
    if (name == "spin") return WaitMode::spin;
    if (name == "yield") return WaitMode::yield;
    if (name == "sleep") return WaitMode::sleep;
    fail("{} is not a wait mode", name);
}

}  // namespace iolaus
