#include "iofwd/lines.hpp"

#include <cstring>

namespace iolaus {

std::string_view LineAssembler::add(std::string_view bytes, std::string_view label, std::string& scratch) {
    const auto* newline = static_cast<const char*>(memrchr(bytes.data(), '\n', bytes.size()));
    const auto whole = static_cast<std::size_t>(newline == nullptr ? 0 : newline + 1 - bytes.data());
    const std::size_t unfinished = bytes.size() - whole + (whole == 0 ? held_ : 0);
    if (unfinished > longest_line) return release(bytes, label, scratch);

    const std::string_view lines = whole == 0 ? "" : release(bytes.substr(0, whole), label, scratch);
    hold(bytes.substr(whole));
    return lines;
}

std::string_view LineAssembler::release(std::string_view bytes, std::string_view label, std::string& scratch) {
    if (label.empty() && tail_.empty()) return bytes;
    scratch.clear();
    for (const std::string& part : tail_) append_labelled(part, label, scratch);
    append_labelled(bytes, label, scratch);
    drop_held();
    return scratch;
}

void LineAssembler::hold(std::string_view bytes) {
    held_ += bytes.size();
    while (!bytes.empty()) {
        if (tail_.empty() || tail_.back().size() == piece) tail_.emplace_back();
        const std::string_view part = bytes.substr(0, piece - tail_.back().size());
        tail_.back() += part;
        bytes.remove_prefix(part.size());
    }
}

void LineAssembler::drop_held() {
    tail_.clear();
    held_ = 0;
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
