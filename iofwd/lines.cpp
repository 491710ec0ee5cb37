#include "iofwd/lines.hpp"

#include <cstring>

namespace iolaus {

std::string_view LineAssembler::add(std::string_view bytes, std::string_view label, std::string& scratch) {
    const auto* newline = static_cast<const char*>(memrchr(bytes.data(), '\n', bytes.size()));
    const auto whole = static_cast<std::size_t>(newline == nullptr ? 0 : newline + 1 - bytes.data());
    const std::size_t unfinished = bytes.size() - whole + (whole == 0 ? tail_.size() : 0);
    if (unfinished > longest_line) return release(bytes, label, scratch);

    const std::string_view lines = whole == 0 ? "" : release(bytes.substr(0, whole), label, scratch);
    tail_ += bytes.substr(whole);
    return lines;
}

std::string_view LineAssembler::release(std::string_view bytes, std::string_view label, std::string& scratch) {
    if (label.empty() && tail_.empty()) return bytes;
    scratch.clear();
    append_labelled(tail_, label, scratch);
    append_labelled(bytes, label, scratch);
    drop_held();
    return scratch;
}

void LineAssembler::append_labelled(std::string_view bytes, std::string_view label, std::string& out) {
    if (label.empty()) {
        out += bytes;
        return;
    }
    while (!bytes.empty()) {
        if (at_line_start_) out += label;
        const std::size_t newline = bytes.find('\n');
        at_line_start_ = newline != bytes.npos;
        const std::string_view line = at_line_start_ ? bytes.substr(0, newline + 1) : bytes;
        out += line;
        bytes.remove_prefix(line.size());
    }
}

}  // namespace iolaus
