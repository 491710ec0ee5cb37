// The trace that -v turns on. Messages for the user go through the output sink instead.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>

namespace iolaus {

/// From now on, each trace line of this thread goes to `write`, stamped with the time and `name`.
void start_tracing(const std::string& name, std::function<void(std::string_view)> write);
void stop_tracing();
bool tracing();
void trace_line(std::string_view text);

template <typename... Args>
void trace(fmt::format_string<Args...> text, Args&&... args) {
    if (tracing()) trace_line(fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace iolaus
