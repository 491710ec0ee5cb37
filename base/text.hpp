// Small operations on text.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus {

/// Splits at each separator, and keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The pieces between runs of white space.
std::vector<std::string_view> split_words(std::string_view text);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// Quotes the text so that any POSIX shell reads it as one word.
std::string shell_quote(std::string_view text);
/// Makes text safe for a terminal. Control characters other than the `allowed` ones, and bytes that are not
/// UTF-8, become \n, \t or \xNN. A second call changes nothing more.
std::string printable(std::string_view text, std::string_view allowed = "");
/// "1 rank", "2 ranks".
std::string counted(std::size_t count, std::string_view noun);
/// "node[1-4],login", for messages.
std::string fold_host_names(const std::vector<std::string>& names);
/// Hexadecimal digits for that many bytes from the kernel's generator.
std::string random_token(std::size_t bytes);

/// The whole text as a decimal number that fits, or nothing.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
    Number value{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value);
    if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
    return value;
}

/// Makes one visitor of several lambdas, for std::visit.
template <typename... Lambdas>
struct Overloaded : Lambdas... {
    using Lambdas::operator()...;
};
template <typename... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

}  // namespace iolaus
