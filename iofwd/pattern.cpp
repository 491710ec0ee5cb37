#include "iofwd/pattern.hpp"

#include <array>
#include <ctime>

#include "base/error.hpp"

namespace iolaus {
namespace {

using std::chrono::system_clock;

std::string date_and_time() {
    const std::time_t now = system_clock::to_time_t(system_clock::now());
    std::tm local{};
    std::array<char, 32> text{};
    if (localtime_r(&now, &local) == nullptr) return {};
    return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &local)};
}

std::string expand_code(char code, const PatternValues& values, std::string_view pattern) {
    switch (code) {
    case 'r': return std::to_string(values.rank);
    case 'g': return std::to_string(values.job);
    case 'p': return std::to_string(values.proxy);
    case 'h': return values.host;
    case 's': return std::string(values.stream);
    case 't': return std::to_string((system_clock::now() - values.launched) / std::chrono::seconds(1));
    case 'T': return date_and_time();
    case '%': return "%";
    default: fail("the pattern '{}' has an unknown code; use %r, %g, %p, %h, %s, %t, %T or %%", pattern);
    }
}

}  // namespace

std::string escape_pattern(std::string_view text) {
    std::string escaped;
    for (const char letter : text) escaped.append(letter == '%' ? 2 : 1, letter);
    return escaped;
}

std::string expand_pattern(std::string_view pattern, const PatternValues& values) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] == '%') {
            text += expand_code(++at < pattern.size() ? pattern[at] : '\0', values, pattern);
        } else {
            text += pattern[at];
        }
    }
    return text;
}

bool names_directories(std::string_view pattern) {
    const std::size_t slash = pattern.rfind('/');
    return slash != std::string_view::npos && pattern.find('%') < slash;
}

}  // namespace iolaus
