// A terminal that refuses a setting has usually hung up, which reading or writing it will report.
#include "iofwd/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

namespace iolaus {
namespace {

std::optional<termios> to_termios(const std::string& modes) {
    termios settings{};
    if (modes.size() != sizeof settings) return std::nullopt;
    std::memcpy(&settings, modes.data(), sizeof settings);
    return settings;
}

}  // namespace

WindowSize window_size(int terminal) {
    winsize size{};
    if (ioctl(terminal, TIOCGWINSZ, &size) != 0) return {};
    return {size.ws_row, size.ws_col};
}

void set_window_size(int terminal, WindowSize size) {
    const winsize wanted{.ws_row = size.rows, .ws_col = size.columns};
    ioctl(terminal, TIOCSWINSZ, &wanted);
}

std::string terminal_modes(int terminal) {
    termios settings{};
    if (tcgetattr(terminal, &settings) != 0) return {};
    return {reinterpret_cast<const char*>(&settings), sizeof settings};
}

bool in_foreground_of(int terminal) {
    const pid_t foreground = tcgetpgrp(terminal);
    return foreground <= 0 || foreground == getpgrp();
}

std::optional<Pipe> make_pseudo_terminal(WindowSize size, const std::string& modes) {
    Pipe ends{.read = Fd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC))};
    std::array<char, 64> name{};
    if (!ends.read || unlockpt(ends.read.get()) != 0 ||
        ptsname_r(ends.read.get(), name.data(), name.size()) != 0) {
        return std::nullopt;
    }
    ends.write = Fd(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
    termios settings{};
    if (!ends.write || tcgetattr(ends.write.get(), &settings) != 0) return std::nullopt;
    settings.c_oflag &= ~tcflag_t{OPOST};
    settings = to_termios(modes).value_or(settings);
    if (tcsetattr(ends.write.get(), TCSANOW, &settings) != 0) return std::nullopt;
    set_window_size(ends.read.get(), size);
    return ends;
}

bool suspends(int terminal, std::string_view keys, pid_t group) {
    termios settings{};
    return tcgetattr(terminal, &settings) == 0 && (settings.c_lflag & ISIG) != 0 &&
           settings.c_cc[VSUSP] != _POSIX_VDISABLE &&
           keys.find(static_cast<char>(settings.c_cc[VSUSP])) != keys.npos && tcgetpgrp(terminal) == group;
}

RawMode::RawMode(int terminal) : terminal_(terminal), original_(terminal_modes(terminal)) {
    if (auto settings = to_termios(original_)) {
        cfmakeraw(&*settings);
        tcsetattr(terminal_, TCSANOW, &*settings);
    }
}

RawMode::~RawMode() {
    const auto settings = to_termios(original_);
    // In the background the terminal belongs to the shell, and changing it would stop us with SIGTTOU.
    if (settings && in_foreground_of(terminal_)) tcsetattr(terminal_, TCSANOW, &*settings);
}

void detach_from_terminal() {
    const Fd terminal(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (terminal && getsid(0) != getpid()) ioctl(terminal.get(), TIOCNOTTY);
}

}  // namespace iolaus
