#include "launcher/options/values.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "base/rounding.hpp"
#include "base/text.hpp"
#include "iofwd/pattern.hpp"
#include "launcher/options/cli11.hpp"

namespace iolaus::options {
namespace {

[[noreturn]] void reject(const ValueRule& rule, const std::string& text, const std::string& expected) {
    const auto words = split_words(rule.words);
    std::vector<std::string> forms(words.begin(), words.end());
    if (!expected.empty()) forms.insert(forms.begin(), expected);
    const std::string last = forms.back();
    forms.pop_back();
    fail("expected {}{}{}, not '{}'", join(forms, ", "), forms.empty() ? "" : " or ", last, text);
}

/// Without the padding and the plus sign that Hydra allows.
std::string_view bare_number(std::string_view text) {
    text = trim(text);
    return text.substr(text.starts_with('+') ? 1 : 0);
}

/// parse_number<double> would make every launch load libm.
std::optional<double> parse_fraction(std::string_view text) {
    // strtod alone would accept 0x10, inf and nan.
    if (text.empty() || text.starts_with('+') || text.find_first_not_of("0123456789.eE+-") != text.npos) {
        return std::nullopt;
    }
    const std::string terminated(text);
    char* end = nullptr;
    const double value = std::strtod(terminated.c_str(), &end);
    return *end == '\0' ? std::optional(value) : std::nullopt;
}

std::int64_t to_integer(const ValueRule& rule, const std::string& text) {
    const auto number = parse_number<std::int64_t>(bare_number(text));
    if (!number || *number < rule.least || *number > rule.most) {
        reject(rule, text, fmt::format("a whole number from {} to {}", rule.least, rule.most));
    }
    return *number;
}

std::chrono::microseconds to_time(const ValueRule& rule, const std::string& text) {
    const auto seconds = parse_fraction(bare_number(text));
    if (!seconds || *seconds < 0 || *seconds > most_seconds) {
        reject(rule, text, fmt::format("a number of seconds from 0 to {}", most_seconds));
    }
    // A time that is not zero must not be rounded to zero, which can mean no limit.
    return std::chrono::microseconds(
        std::max<std::int64_t>(nearest_whole(*seconds * 1e6), *seconds > 0 ? 1 : 0));
}

bool to_switch(const std::string& text) {
    if (const auto number = parse_number<int>(text)) return *number != 0;
    if (match_word(text, "yes true on")) return true;
    if (match_word(text, "no false off")) return false;
    fail("expected 1 or 0, yes or no, true or false, on or off, not '{}'", text);
}

Value to_assignment(const std::vector<std::string>& words) {
    const std::string& first = words.front();
    const std::size_t equals = first.find('=');
    Value value{words.size() > 1 ? words.back() : first.substr(equals + 1), first.substr(0, equals)};
    if (value.name.empty()) fail("the name is empty");
    return value;
}

void check_ranks(const ValueRule& rule, const std::string& text) {
    const std::optional<RangeSet> ranks = RangeSet::parse(text);
    if (!ranks || ranks->empty() || ranks->back() >= most_ranks) reject(rule, text, "ranks such as 3 or 0-2,5");
}

}  // namespace

Value convert_value(const ValueRule& rule, const std::vector<std::string>& words) {
    if (rule.kind == ValueKind::assignment) return to_assignment(words);
    if (words.empty()) return {std::string(rule.words.substr(0, rule.words.find(' ')))};

    Value value{words.front()};
    if (rule.kind != ValueKind::text) {
        if (const auto word = match_word(value.text, rule.words)) return {.text = *word, .is_word = true};
    }
    switch (rule.kind) {
    case ValueKind::none: value.on = to_switch(value.text); break;
    case ValueKind::subject: break;
    case ValueKind::choice:
    case ValueKind::optional_choice: reject(rule, value.text, "");
    case ValueKind::integer:
    case ValueKind::singleton: value.number = to_integer(rule, value.text); break;
    case ValueKind::seconds: value.time = to_time(rule, value.text); break;
    case ValueKind::ranks: check_ranks(rule, value.text); break;
    case ValueKind::pattern: expand_pattern(value.text, {}); [[fallthrough]];
    default:
        if (value.text.empty() && !rule.may_be_empty) fail("the value is empty");
    }
    return value;
}

}  // namespace iolaus::options
