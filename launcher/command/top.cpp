#include "launcher/command/top.hpp"

#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "iofwd/terminal.hpp"
#include "launcher/command/control_request.hpp"
#include "launcher/command/views.hpp"

namespace iolaus::insight {
namespace {

// Escape sequences. The live view uses the alternate screen, with no cursor and no wrapping.
constexpr std::string_view enter_full_screen = "\33[?1049h\33[?25l\33[?7l";
constexpr std::string_view leave_full_screen = "\33[?7h\33[?25h\33[?1049l";
constexpr std::string_view go_to_top = "\33[H";
constexpr std::string_view erase_line = "\33[K";
constexpr std::string_view erase_below = "\33[J";
constexpr std::string_view bold = "\33[1m";
constexpr std::string_view faint = "\33[2m";
constexpr std::string_view plain = "\33[m";

/// Switches to the alternate screen and unbuffered keys, for as long as this object exists.
class FullScreen {
public:
    FullScreen() : has_keys_(tcgetattr(STDIN_FILENO, &original_) == 0) {
        if (has_keys_) {
            termios keys = original_;
            keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
            keys.c_cc[VMIN] = 1;
            has_keys_ = tcsetattr(STDIN_FILENO, TCSANOW, &keys) == 0;
        }
        write_all(STDOUT_FILENO, enter_full_screen);
    }
    ~FullScreen() {
        write_all(STDOUT_FILENO, leave_full_screen);
        if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &original_);
    }
    FullScreen(const FullScreen&) = delete;
    FullScreen& operator=(const FullScreen&) = delete;

    bool has_keys() const { return has_keys_; }

    static WindowSize size() {
        const WindowSize size = window_size(STDOUT_FILENO);
        return size.rows > 0 && size.columns > 0 ? size : WindowSize{.rows = 24, .columns = 80};
    }

private:
    termios original_{};
    bool has_keys_;
};

std::string_view first_characters(std::string_view utf8, std::size_t count) {
    for (std::size_t index = 0; index < utf8.size(); ++index) {
        const bool begins_one = (utf8[index] & 0xc0) != 0x80;
        if (begins_one && count-- == 0) return utf8.substr(0, index);
    }
    return utf8;
}

class Top {
public:
    Top(control::Address job, const TopSettings& settings) : job_(std::move(job)), settings_(settings) {}

    int run() {
        if (isatty(STDOUT_FILENO) != 0 && !settings_.count) screen_.emplace();
        if (screen_ && screen_->has_keys()) keys_.start();
        refresh_.start(Duration());
        loop_.run();
        screen_.reset();
        if (has_ended_) print(fmt::format("job {} has ended\n", job_.launch.pid));
        return status_;
    }

private:
    /// Returns false if the job has ended.
    bool take_reading() {
        ControlRequest request(job_, "usage", usage_timeout);
        if (job_.launch.is_pool()) return (pool_ = request.pool_status()).has_value();
        auto usage = request.usage();
        if (usage) before_ = std::exchange(now_, std::move(*usage));
        return usage.has_value();
    }

    std::string view() const { return pool_ ? pool_view(*pool_) : top_view(now_, before_, order_, bars_); }

    void refresh() {
        has_ended_ = !take_reading();
        if (has_ended_) return loop_.stop();
        refresh_.start(settings_.interval);
        if (screen_) return draw();
        // A printed view is never redrawn, so wait for the second reading, which gives rates.
        if (!pool_ && before_.pid == 0) return;
        print((printed_ > 0 ? "\n" : "") + view());
        if (++printed_ >= settings_.count.value_or(1)) loop_.stop();
    }

    void draw() {
        if (!screen_ || (!pool_ && now_.pid == 0)) return;
        const std::string whole = view();
        const auto lines = split(whole, '\n');
        const std::size_t rows = pool_ ? pool_->jobs.size() : now_.ranks.size();
        const WindowSize size = FullScreen::size();
        page_ = std::max<std::size_t>(size.rows, top_heading_lines + 2) - top_heading_lines - 1;
        first_ = std::min(first_, rows - std::min(rows, page_));
        const std::size_t end = std::min(rows, first_ + page_);

        const auto line = [&](std::string_view style, std::string_view text) {
            return fmt::format("{}{}{}{}", erase_line, style, first_characters(text, size.columns), plain);
        };
        std::string frame(go_to_top);
        for (std::size_t row = 0; row < top_heading_lines; ++row) frame += line(bold, lines[row]) + "\n";
        for (std::size_t row = first_; row < end; ++row)
            frame += line(plain, lines[top_heading_lines + row]) + "\n";
        const char* sort_keys = pool_ ? "" : "sort: r rank, c CPU, w wait, m memory   ";
        frame += erase_below;
        print(frame + line(faint, fmt::format("{}-{} of {}   q quit   {}scroll: j k space b",
                                              std::min(first_ + 1, end), end, rows, sort_keys)));
    }

    void read_keys() {
        std::array<char, 64> block;
        const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
        if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) keys_.stop();
        for (ssize_t index = 0; index < count; ++index) press(block[static_cast<std::size_t>(index)]);
        draw();
    }

    /// The up and down arrows send ESC [ A and ESC [ B, and the page keys ESC [ 5 ~ and ESC [ 6 ~.
    void press(char key) {
        switch (key) {
        case 'q': loop_.stop(); break;
        case 'r': order_ = TopOrder::rank; break;
        case 'c': order_ = TopOrder::cpu; break;
        case 'w': order_ = TopOrder::cpu_wait; break;
        case 'm': order_ = TopOrder::memory; break;
        case 'j':
        case 'B': ++first_; break;
        case 'k':
        case 'A': first_ -= std::min<std::size_t>(first_, 1); break;
        case ' ':
        case '6': first_ += page_; break;
        case 'b':
        case '5': first_ -= std::min(first_, page_); break;
        default: break;
        }
    }

    void on_signal(int number) {
        if (number == SIGTSTP) {
            suspend();
        } else if (number != SIGWINCH) {
            status_ = exit_status::of_signal(number);
            loop_.stop();
        }
        draw();
    }

    void suspend() {
        const bool had_screen = screen_.has_value();
        screen_.reset();
        kill(getpid(), SIGSTOP);
        if (had_screen) screen_.emplace();
    }

    control::Address job_;
    TopSettings settings_;
    Bars bars_ = bars_for(STDOUT_FILENO);
    JobUsage now_;
    JobUsage before_;
    std::optional<pool::PoolStatus> pool_;
    TopOrder order_ = TopOrder::rank;
    std::size_t first_ = 0;  ///< the row at the top of the screen
    std::size_t page_ = 1;
    std::uint32_t printed_ = 0;
    bool has_ended_ = false;
    int status_ = 0;

    EventLoop loop_;
    SignalWatch signals_{loop_, stop_requests | signal_set(SIGWINCH, SIGTSTP),
                         [this](int number) { on_signal(number); }};
    Timer refresh_{loop_, [this] { refresh(); }};
    Watch keys_{loop_, STDIN_FILENO, Until::readable, [this] { read_keys(); }};
    std::optional<FullScreen> screen_;
};

}  // namespace

int run_top(const control::Address& job, const TopSettings& settings) {
    return Top(job, settings).run();
}

}  // namespace iolaus::insight
