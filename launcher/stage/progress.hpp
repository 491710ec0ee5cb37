// What staging in and out share: a line of progress on the terminal, and work on a thread.
#pragma once

#include "base/worker.hpp"
#include "launcher/service.hpp"

namespace iolaus::stage {

/// One line on stderr, if that is a terminal. The cursor stays at its start, so other text overwrites it.
class ProgressLine {
public:
    explicit ProgressLine(LauncherCore& core);

    /// Does nothing for a few bytes, or if the last change was a moment ago.
    void show(std::uint64_t bytes, const std::function<std::string()>& text);
    void erase();

private:
    void write(std::string text);

    bool is_wanted_;
    bool is_shown_ = false;
    std::size_t unwritten_ = 0;
    Clock::time_point next_change_;
    Worker writer_;  ///< A terminal can block.
};

/// Runs `task` on the worker, and then `done` with what it threw, if anything.
void run_catching(Worker& worker, Callback task, std::function<void(const std::optional<Error>&)> done);

}  // namespace iolaus::stage
