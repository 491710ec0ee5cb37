#include "launcher/stage/progress.hpp"

#include <unistd.h>

#include "base/fd.hpp"
#include "iofwd/terminal.hpp"

namespace iolaus::stage {

ProgressLine::ProgressLine(LauncherCore& core)
    : is_wanted_(!core.options().quiet && isatty(STDERR_FILENO) != 0), writer_(core.loop()) {}

void ProgressLine::show(std::uint64_t bytes, const std::function<std::string()>& text) {
    constexpr std::uint64_t least_bytes = 4 << 20;
    if (!is_wanted_ || bytes < least_bytes || unwritten_ > 0 || Clock::now() < next_change_) return;
    next_change_ = Clock::now() + std::chrono::milliseconds(200);
    if (!in_foreground_of(STDERR_FILENO)) return;
    const std::size_t columns = window_size(STDERR_FILENO).columns;
    is_shown_ = true;
    write(("mpiexec: " + text()).substr(0, columns == 0 ? std::string::npos : columns - 1) + "\33[K\r");
}

void ProgressLine::erase() {
    next_change_ = {};
    if (std::exchange(is_shown_, false)) write("\33[K");
}

void ProgressLine::write(std::string text) {
    ++unwritten_;
    writer_.run([text = std::move(text)] { write_all(STDERR_FILENO, text); }, [this] { --unwritten_; });
}

void run_catching(Worker& worker, Callback task, std::function<void(const std::optional<Error>&)> done) {
    const auto error = std::make_shared<std::optional<Error>>();
    const auto guarded = [error, task = std::move(task)] {
        try {
            task();
        } catch (const Error& ours) {
            *error = ours;
        } catch (const std::exception& other) {
            error->emplace(other.what());
        }
    };
    worker.run(guarded, [error, done = std::move(done)] { done(*error); });
}

}  // namespace iolaus::stage
