#include "launcher/options/cli11.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#if __has_include(<CLI/ExtraValidators.hpp>)  // IsMember, since CLI11 2.6
#include <CLI/ExtraValidators.hpp>
#endif

#include "base/text.hpp"

namespace iolaus::options {
namespace {

std::vector<std::string> words_of(std::string_view text) {
    const auto words = split_words(text);
    return {words.begin(), words.end()};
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

std::optional<std::string> match_word(std::string text, std::string_view words) {
    if (words.empty() || text.empty()) return std::nullopt;
    const std::string complaint = CLI::IsMember(words_of(words), CLI::ignore_case)(text);  // respells `text`
    return complaint.empty() ? std::optional(text) : std::nullopt;
}

std::optional<bool> parse_switch(const std::string& text) {
    bool value = false;
    return CLI::detail::lexical_cast(text, value) ? std::optional(value) : std::nullopt;
}

template <typename Number>
std::optional<Number> parse_decimal(std::string_view text, Number least, Number most) {
    // CLI11 alone would read 010 as octal, and accept 0x10, nan and true.
    text = trim(text);
    if (text.find_first_not_of("0123456789.eE+-") != text.npos) return std::nullopt;
    std::string digits(text);
    const std::size_t start = text.starts_with('+') || text.starts_with('-') ? 1 : 0;
    const auto is_digit = [&](std::size_t at) {
        return at < text.size() && text[at] >= '0' && text[at] <= '9';
    };
    std::size_t zeros = 0;
    while (is_digit(start + zeros + 1) && text[start + zeros] == '0') ++zeros;
    digits.erase(start, zeros);
    Number value{};
    const bool is_valid = CLI::detail::lexical_cast(digits, value) && value >= least && value <= most;
    return is_valid ? std::optional(value) : std::nullopt;
}

template std::optional<std::int64_t> parse_decimal(std::string_view, std::int64_t, std::int64_t);
template std::optional<double> parse_decimal(std::string_view, double, double);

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
