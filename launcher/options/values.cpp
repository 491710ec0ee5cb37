#include "launcher/options/values.hpp"

#include <algorithm>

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

std::int64_t to_integer(const ValueRule& rule, const std::string& text) {
    const auto number = parse_decimal(text, rule.least, rule.most);
    if (!number) {
        reject(rule, text, fmt::format("a whole number from {} to {}", rule.least, rule.most));
    }
    return *number;
}

std::chrono::microseconds to_time(const ValueRule& rule, const std::string& text) {
    const auto seconds = parse_decimal<double>(text, 0, most_seconds);
    if (!seconds) {
        reject(rule, text, fmt::format("a number of seconds from 0 to {}", most_seconds));
    }
    // A time that is not zero must not be rounded to zero, which can mean no limit.
    return std::chrono::microseconds(
        std::max<std::int64_t>(nearest_whole(*seconds * 1e6), *seconds > 0 ? 1 : 0));
}

bool to_switch(const std::string& text) {
    if (const auto on = parse_switch(text)) return *on;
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
