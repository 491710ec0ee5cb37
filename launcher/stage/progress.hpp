// The progress of transfers: a line on the terminal, and a timeout for transfers that stall.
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

/// Calls back when a counter has not changed for --host-timeout. It counts short timer ticks, so time in which
/// mpiexec is suspended is left out.
class StallWatch {
public:
    StallWatch(LauncherCore& core, std::function<std::uint64_t()> count, Callback on_stall);

    void start();
    void stop() { timer_.stop(); }
    /// "for 60 s (--host-timeout); a file system may hang".
    std::string explanation() const;

private:
    void tick();

    Duration timeout_;
    std::function<std::uint64_t()> count_;
    Callback on_stall_;
    std::uint64_t last_count_ = 0;
    int periods_ = 0;
    Timer timer_;
};

/// Runs `task` on the worker, and then `done` with what it threw, if anything.
void run_catching(Worker& worker, Callback task, std::function<void(const std::optional<Error>&)> done);

}  // namespace iolaus::stage
