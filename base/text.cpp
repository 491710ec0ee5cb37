#include "base/text.hpp"

#include <sys/random.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/ranges.hpp"

namespace iolaus {
namespace {

bool is_white_space(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

/// Host names that differ only in a last number of the same padding.
struct HostFamily {
    std::string prefix;
    std::string suffix;
    std::size_t width = 0;
    RangeSet numbers;

    std::string text() const {
        if (numbers.empty()) return prefix;
        std::vector<std::string> ranges;
        for (const auto& [first, last] : numbers.ranges()) {
            ranges.push_back(fmt::format("{:0{}}", first, width));
            if (last > first) ranges.back() += fmt::format("-{:0{}}", last, width);
        }
        const std::string inside = join(ranges, ",");
        return prefix + (numbers.size() == 1 ? inside : "[" + inside + "]") + suffix;
    }
};

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = 0; (end = text.find(separator)) != text.npos; text.remove_prefix(end + 1)) {
        pieces.push_back(text.substr(0, end));
    }
    pieces.push_back(text);
    return pieces;
}

std::vector<std::string_view> split_words(std::string_view text) {
    std::vector<std::string_view> words;
    for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
        words.emplace_back(text.begin(), std::find_if(text.begin(), text.end(), is_white_space));
    }
    return words;
}

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_white_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_white_space(text.back())) text.remove_suffix(1);
    return text;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string joined;
    for (const std::string& piece : pieces) {
        if (&piece != pieces.data()) joined += separator;
        joined += piece;
    }
    return joined;
}

std::string shell_quote(std::string_view text) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@";
    if (!text.empty() && text.find_first_not_of(plain) == text.npos) return std::string(text);
    std::string quoted = "'";
    for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + "'";
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string fold_host_names(const std::vector<std::string>& names) {
    constexpr std::string_view digits = "0123456789";
    std::vector<HostFamily> families;
    std::map<std::tuple<std::string, std::string, std::size_t>, std::size_t> index;
    for (const std::string& name : names) {
        const std::size_t end = name.find_last_of(digits) + 1;
        const std::size_t begin = end == 0 ? 0 : name.find_last_not_of(digits, end - 1) + 1;
        const auto number = parse_number<std::uint32_t>(std::string_view(name).substr(begin, end - begin));
        HostFamily family{.prefix = name};
        if (number) {
            family = {.prefix = name.substr(0, begin), .suffix = name.substr(end), .width = end - begin};
            const bool padded = family.width > 1 && name[begin] == '0';
            if (!padded && !index.contains({family.prefix, family.suffix, family.width})) family.width = 1;
        }
        const auto [entry, is_new] =
            index.try_emplace({family.prefix, family.suffix, family.width}, families.size());
        if (is_new) families.push_back(std::move(family));
        if (number) families[entry->second].numbers.add(*number);
    }
    std::vector<std::string> texts;
    texts.reserve(families.size());
    for (const HostFamily& family : families) texts.push_back(family.text());
    return join(texts, ",");
}

std::string random_token(std::size_t bytes) {
    std::string random(bytes, '\0');
    if (uninterrupted([&] { return getrandom(random.data(), bytes, 0); }) != static_cast<ssize_t>(bytes)) {
        fail_errno("cannot get random bytes");
    }
    std::string token;
    for (const char byte : random) token += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return token;
}

}  // namespace iolaus
