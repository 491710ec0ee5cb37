// CLI11 accepts no long name with one dash, and registering every option would cost each launch more
// than the rest of parsing. So it meets only the values that were given, one at a time.
#include "launcher/options/cli11.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "base/rounding.hpp"
#include "base/text.hpp"
#include "iofwd/pattern.hpp"

namespace iolaus::options {
namespace {

std::vector<std::string> words_of(std::string_view text) {
    const auto words = split_words(text);
    return {words.begin(), words.end()};
}

template <typename Result>
std::optional<Result> convert_with(const std::string& text, const CLI::Validator& validator) {
    CLI::App app;
    Result result{};
    CLI::Option* option = app.add_option("value", result)->transform(validator)->add_result(text);
    try {
        option->run_callback();
    } catch (const CLI::Error&) {
        return std::nullopt;
    }
    return result;
}

template <typename Number>
std::optional<Number> parse_decimal(std::string_view text) {
    return parse_number<Number>(text);
}

/// from_chars for a double would make every launch load libm.
template <>
std::optional<double> parse_decimal(std::string_view text) {
    if (text.empty() || text.starts_with('+') || text.find_first_not_of("0123456789.eE+-") != text.npos)
        return std::nullopt;
    const std::string terminated(text);
    char* end = nullptr;
    const double value = std::strtod(terminated.c_str(), &end);
    return *end == '\0' ? std::optional(value) : std::nullopt;
}

/// Left to itself, CLI11 would read 010 as octal and accept 0x10, true and nan.
template <typename Number>
CLI::Validator decimal_within(Number least, Number most) {
    const auto check = [least, most](std::string& text) {
        const std::string_view digits = trim(text);
        const auto number = parse_decimal<Number>(digits.substr(digits.starts_with('+') ? 1 : 0));
        if (!number || !(*number >= least && *number <= most)) return std::string("out of range");
        text = fmt::format("{}", *number);
        return std::string();
    };
    return CLI::Validator(check, "");
}

std::optional<std::string> match_word(const std::string& text, std::string_view words) {
    if (words.empty() || text.empty()) return std::nullopt;
    return convert_with<std::string>(text, CLI::IsMember(words_of(words), CLI::ignore_case));
}

[[noreturn]] void reject(const ValueRule& rule, const std::string& text, const std::string& expected) {
    std::vector<std::string> forms = words_of(rule.words);
    if (!expected.empty()) forms.insert(forms.begin(), expected);
    const std::string last = forms.back();
    forms.pop_back();
    fail("expected {}{}{}, not '{}'", join(forms, ", "), forms.empty() ? "" : " or ", last, text);
}

std::int64_t to_integer(const ValueRule& rule, const std::string& text) {
    const auto number = convert_with<std::int64_t>(text, decimal_within(rule.least, rule.most));
    if (!number) reject(rule, text, fmt::format("a whole number from {} to {}", rule.least, rule.most));
    return *number;
}

std::chrono::microseconds to_time(const ValueRule& rule, const std::string& text) {
    const auto seconds = convert_with<double>(text, decimal_within<double>(0, most_seconds));
    if (!seconds) reject(rule, text, fmt::format("a number of seconds from 0 to {}", most_seconds));
    // A time that is not zero must not be rounded to zero, which can mean no limit.
    return std::chrono::microseconds(std::max<long long>(nearest_whole(*seconds * 1e6), *seconds > 0 ? 1 : 0));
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

/// Shows the names as the table spells them, which it finds in each option's type name.
class TableFormatter : public CLI::Formatter {
public:
    std::string make_option_name(const CLI::Option* option, bool /*is_positional*/) const override {
        return option->get_type_name();
    }
    std::string make_option_opts(const CLI::Option* /*option*/) const override { return {}; }
};

std::string synopsis(const Option& option, bool with_aliases) {
    const std::string names = with_aliases ? join(words_of(option.names), ", ") : std::string(option.name());
    const ValueRule& rule = option.value;
    if (rule.kind == ValueKind::optional_choice) return fmt::format("{}[={}]", names, rule.placeholder);
    return rule.placeholder.empty() ? names : fmt::format("{} {}", names, rule.placeholder);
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

std::string tabulate_options(std::string_view title, const std::vector<const Option*>& options,
                             bool with_aliases) {
    constexpr std::size_t first_column = 27;
    CLI::App app;
    std::vector<const CLI::Option*> rows;
    for (const Option* option : options) {
        CLI::Option* row = app.add_option(fmt::format("--row{}", rows.size()));
        rows.push_back(row->description(std::string(option->help))->type_name(synopsis(*option, with_aliases)));
    }
    TableFormatter formatter;
    formatter.column_width(first_column);
    return formatter.make_group(std::string(title), false, rows);
}

}  // namespace iolaus::options
