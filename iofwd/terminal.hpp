// The user's terminal, and the pseudo-terminals that ranks get in its place.
#pragma once

#include <optional>
#include <string>

#include "base/fd.hpp"
#include "base/wire.hpp"

namespace iolaus {

struct WindowSize {
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;
    IOLAUS_FIELDS(rows, columns)
};

WindowSize window_size(int terminal);
void set_window_size(int terminal, WindowSize size);
/// The terminal's modes, as bytes that another host can apply; empty where it has none.
std::string terminal_modes(int terminal);
/// Whether we may read it: it is not our controlling terminal, or we are its foreground job.
bool in_foreground_of(int terminal);

/// We read `read`, and the rank writes to `write`. With no modes, bytes pass through it unchanged. Returns
/// nothing if the host has run out of pseudo-terminals.
std::optional<Pipe> make_pseudo_terminal(WindowSize size, const std::string& modes);
/// Whether these keys include Ctrl-Z, and the terminal would take it as a signal for `group`.
bool suspends(int terminal, std::string_view keys, pid_t group);

/// Keeps the terminal in raw mode for as long as this object exists.
class RawMode {
public:
    explicit RawMode(int terminal);
    RawMode(const RawMode&) = delete;
    RawMode& operator=(const RawMode&) = delete;
    ~RawMode();

private:
    int terminal_;
    std::string original_;
};

/// Gives up the controlling terminal, for this process and its children, but stays in the session.
void detach_from_terminal();

}  // namespace iolaus
