#include "launcher/message_printer.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "tree/tree_messages.hpp"

namespace iolaus {
namespace {

/// Escapes every control character but those of layout, and the colour codes in our own charts.
std::string printable_with_colours(std::string_view text) {
    constexpr std::string_view layout = "\n\t";
    std::string shown;
    for (std::size_t start = 0; (start = text.find("\33[")) != text.npos;) {
        const std::size_t end = std::min(text.find_first_not_of("0123456789", start + 2), text.size());
        const std::string_view code = text.substr(start, end + 1 - start);
        const bool is_colour = code.ends_with('m');
        shown += printable(text.substr(0, is_colour ? start : end), layout);
        if (is_colour) shown += code;
        text.remove_prefix(is_colour ? end + 1 : end);
    }
    return shown + printable(text, layout);
}

}  // namespace

std::string as_message(std::string_view text, std::string_view program) {
    constexpr std::size_t kept = 4096;  // at each end of a line, which may quote a huge word
    std::string message;
    for (const std::string_view line : split(trim(text), '\n')) {
        const std::string shown = line.size() <= 2 * kept ? printable(line)
                                                          : printable(line.substr(0, kept)) + "..." +
                                                                printable(line.substr(line.size() - kept));
        message += fmt::format("{}: {}\n", program, shown);
    }
    return message;
}

void MessagePrinter::say(const std::string& text) {
    constexpr std::size_t most_remembered = 10'000;
    if (said_.size() == most_remembered) said_.clear();
    if (!text.empty() && said_.insert(text).second) print(false, as_message(text, program));
}

void MessagePrinter::say_verdict(const std::string& text) {
    if (!text.empty()) print(false, as_message(last_verdict_ = text, program));
}

void MessagePrinter::print(bool to_stdout, std::string text) {
    text = printable_with_colours(text);
    if (direct_) return write_directly(to_stdout, text);
    if (!root_.is_listening()) {
        late_.emplace_back(to_stdout, std::move(text));
        return;
    }
    if (needs_returns && needs_returns() && isatty(to_stdout ? STDOUT_FILENO : STDERR_FILENO) != 0) {
        for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos; at += 2)
            text.insert(at, "\r");
    }
    root_.send(make_envelope(root_host, TreeCommand(command::Print{to_stdout, std::move(text)})));
}

void MessagePrinter::print_directly() {
    direct_ = true;
    if (!root_.problem().empty() && late_.empty()) {
        // The proxy was sent the verdict, and may have failed before it printed that.
        if (!last_verdict_.empty()) write_directly(false, as_message(last_verdict_, program));
        if (root_.was_stuck()) say("the proxy of this host " + root_.problem());
    }
    for (const auto& [to_stdout, text] : std::exchange(late_, {})) write_directly(to_stdout, text);
}

// There is nowhere left to report a failure to.
void MessagePrinter::write_directly(bool to_stdout, std::string_view text) {
    constexpr int timeout_ms = 500;
    const int fd = to_stdout ? STDOUT_FILENO : STDERR_FILENO;
    while (!text.empty() && !stalled_) {
        pollfd wanted{.fd = fd, .events = POLLOUT, .revents = 0};
        stalled_ = wait_is_bounded_ && poll(&wanted, 1, timeout_ms) <= 0;
        const std::string_view piece = text.substr(0, PIPE_BUF);  // a writable pipe takes this much at once
        if (stalled_ || write_all(fd, piece) != 0) return;
        text.remove_prefix(piece.size());
    }
}

}  // namespace iolaus
