#include "launcher/tasks/progress_line.hpp"

#include <unistd.h>

#include "iofwd/terminal.hpp"
#include "tree/tree_messages.hpp"

namespace iolaus::tasks {

ProgressLine::ProgressLine(LauncherCore& core, const Environment& environment,
                           std::function<std::string()> text)
    : core_(core),
      text_(std::move(text)),
      is_wanted_(!core.options().quiet && isatty(STDERR_FILENO) != 0 && environment.get("TERM") != "dumb"),
      rest_(core.loop(), [this] { redraw(); }) {}

void ProgressLine::update() {
    is_stale_ = is_wanted_;
    if (!rest_.active()) redraw();
}

void ProgressLine::redraw() {
    if (!std::exchange(is_stale_, false)) return;
    // A line that wrapped could not be erased, and one from the background would land on the shell's prompt.
    const std::size_t columns = window_size(STDERR_FILENO).columns;
    draw(in_foreground_of(STDERR_FILENO) ? ("iolaus: " + text_()).substr(0, columns > 1 ? columns - 1 : 79)
                                         : "");
    rest_.start(std::chrono::milliseconds(100));
}

void ProgressLine::hide() {
    is_stale_ = false;
    draw("");
}

void ProgressLine::draw(const std::string& text) {
    if (std::exchange(shown_, text) != text) core_.send(root_host, TreeCommand(command::ShowStatus{text}));
}

}  // namespace iolaus::tasks
