#include <fmt/core.h>

#include "base/text.hpp"

namespace iolaus {
namespace {

/// The C0 and C1 controls, and the Unicode characters that break a line or reorder its text.
bool is_control(char32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/// The length of the UTF-8 character that the text begins with, or 0 if it is malformed or a control.
std::size_t printable_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return is_control(lead) ? 0 : 1;
    const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
    char32_t code = lead & (0x7fU >> length);
    for (const char letter : text.substr(1, length - 1)) {
        const auto byte = static_cast<unsigned char>(letter);
        if ((byte & 0xc0U) != 0x80) return 0;
        code = code << 6U | (byte & 0x3fU);
    }
    const bool is_overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return is_overlong || is_surrogate || code > 0x10ffff || is_control(code) ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text, std::string_view allowed) {
    std::string shown;
    shown.reserve(text.size());
    while (!text.empty()) {
        const char first = text[0];
        if (const std::size_t length = printable_length(text); length > 0) {
            shown += text.substr(0, length);
            text.remove_prefix(length);
            continue;
        }
        if (allowed.find(first) != allowed.npos) {
            shown += first;
        } else if (first == '\n' || first == '\t') {
            shown += first == '\n' ? "\\n" : "\\t";
        } else {
            shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(first));
        }
        text.remove_prefix(1);
    }
    return shown;
}

}  // namespace iolaus
