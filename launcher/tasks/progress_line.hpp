// The line of progress at the bottom of a terminal. The root proxy draws it, between the tasks' output.
#pragma once

#include "launcher/service.hpp"

namespace iolaus::tasks {

class ProgressLine {
public:
    /// Shows nothing under -q, or if stderr is not a terminal that can erase a line.
    ProgressLine(LauncherCore& core, const Environment& environment, std::function<std::string()> text);

    /// The text has changed. It is drawn a few times a second at most.
    void update();
    /// Removes the line until the next update().
    void hide();

private:
    void redraw();
    void draw(const std::string& text);

    LauncherCore& core_;
    std::function<std::string()> text_;
    bool is_wanted_;
    std::string shown_;
    bool is_stale_ = false;
    Timer rest_;
};

}  // namespace iolaus::tasks
