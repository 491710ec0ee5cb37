#include "tree/start/commands.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

std::int64_t ssh_seconds(Duration time) {
    constexpr std::int64_t a_day = 86400;  // ssh counts milliseconds in an int
    return std::clamp<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(time).count(), 1, a_day);
}

/// Each is one word, which a wrapper script can skip without knowing it.
Words ssh_options(Duration host_timeout, bool from_root) {
    // Below the root, time out early enough for the root to retry. The root relies on its own deadline.
    const Duration to_connect =
        from_root ? host_timeout * 2 : std::min<Duration>(host_timeout / 4, std::chrono::seconds(5));
    return {"-T",
            "-oBatchMode=yes",
            "-oLogLevel=ERROR",
            fmt::format("-oConnectTimeout={}", ssh_seconds(to_connect)),
            fmt::format("-oServerAliveInterval={}", ssh_seconds(host_timeout / 2)),
            "-oServerAliveCountMax=3"};
}

std::string destination(const Host& host) {
    std::string word = host.user.empty() ? host.name : host.user + "@" + host.name;
    if (word.starts_with('-')) fail("the name {} would be taken for an option", word);
    return word;
}

/// -launcher-exec, else the program in the scheduler's own directory, else whichever PATH has.
std::string chosen_program(const StarterSettings& settings, const std::string& name,
                           const std::string& directory = "") {
    if (!settings.program.empty()) return settings.program;
    const std::string path = directory + "/" + name;
    return !directory.empty() && access(path.c_str(), X_OK) == 0 ? path : name;
}

std::string grid_engine_directory(const Environment& environment) {
    const auto root = environment.get("SGE_ROOT");
    return root ? fmt::format("{}/bin/{}", *root, environment.get("ARC").value_or("")) : "";
}

/// The login shell may be sh, csh or fish. Inside single quotes, csh still expands `!` and fish still takes
/// `\` for an escape. Outside them, a backslash protects either character in all three.
std::string quote_for_any_shell(std::string_view word) {
    std::string quoted;
    for (std::size_t at = 0; (at = word.find_first_of("!\\")) != word.npos; word.remove_prefix(at + 1)) {
        quoted += shell_quote(word.substr(0, at)) + '\\' + word[at];
    }
    return quoted + shell_quote(word);
}

}  // namespace

void append(Words& words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
}

Words extra_arguments(const StarterSettings& settings) {
    Words words = settings.extra_arguments;
    std::erase(words, "--external-launcher");
    return words;
}

Words quoted_for_shell(const Words& words) {
    Words quoted;
    for (const std::string& word : words) quoted.push_back(quote_for_any_shell(word));
    return quoted;
}

Words login_command(const StarterSettings& settings, const Host& host, Duration host_timeout, bool from_root,
                    const Environment& environment, const Words& command) {
    Words words;
    if (settings.kind == StarterKind::sge) {
        words = {chosen_program(settings, "qrsh", grid_engine_directory(environment)), "-inherit", "-V"};
        append(words, extra_arguments(settings));
    } else if (settings.kind == StarterKind::rsh) {
        words = {chosen_program(settings, "rsh")};
        append(words, extra_arguments(settings));
    } else {
        const bool replaces_tmrsh = settings.program.ends_with("pbs_tmrsh");  // which has failed by now
        words = {replaces_tmrsh ? "ssh" : chosen_program(settings, "ssh"), settings.forward_x11 ? "-X" : "-x"};
        append(words, extra_arguments(settings));  // before ours, as ssh keeps an option's first value
        append(words, ssh_options(host_timeout, from_root));
    }
    words.push_back(destination(host));
    append(words, quoted_for_shell(command.empty() ? Words{settings.proxy_program, "--stdio"} : command));
    return words;
}

bool was_turned_away(std::string_view stderr_tail) {
    const auto says = [&](std::string_view text) { return stderr_tail.find(text) != stderr_tail.npos; };
    return !says("denied") &&
           (says("exchange_identification") || says("Connection closed by") || says("Connection reset by"));
}

Words blaunch_command(const StarterSettings& settings, const Host& host, const Words& proxy,
                      const Environment& environment) {
    Words words = {chosen_program(settings, "blaunch", environment.get("LSF_BINDIR").value_or("")), "-n"};
    append(words, extra_arguments(settings));
    words.push_back(destination({.name = host.name}));
    append(words, quoted_for_shell(proxy));
    return words;
}

}  // namespace iolaus::start
