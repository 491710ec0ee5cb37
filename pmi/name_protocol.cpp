#include "pmi/name_protocol.hpp"

#include <cstring>

#include "base/error.hpp"

namespace iolaus::pmi {
namespace {

std::string encode_native_count(std::size_t count) {
    const auto number = static_cast<std::uint32_t>(count);
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::optional<std::size_t> take_native_count(std::string_view& input, std::size_t limit) {
    std::uint32_t number = 0;
    if (input.size() < sizeof number) return std::nullopt;
    std::memcpy(&number, input.data(), sizeof number);
    input.remove_prefix(sizeof number);
    if (number > limit) fail("the message is too long, or is not in the name server's protocol");
    return number;
}

}  // namespace

std::string encode_name_request(const NameWords& words) {
    std::string bytes = encode_native_count(words.size());
    for (const std::string& word : words) bytes += encode_name_word(word);
    return bytes;
}

std::string encode_name_word(const std::string& word) {
    // Hydra takes only a length of 0 for "not found".
    return word.empty() ? encode_native_count(0) : encode_native_count(word.size() + 1) + word + '\0';
}

std::optional<std::string> take_name_word(std::string_view& input) {
    std::string_view rest = input;
    const auto length = take_native_count(rest, longest_publication);
    if (!length || rest.size() < *length) return std::nullopt;
    std::string_view word = rest.substr(0, *length);
    if (word.ends_with('\0')) word.remove_suffix(1);
    input = rest.substr(*length);
    return std::string(word);
}

std::optional<NameWords> take_name_request(std::string_view& input) {
    constexpr std::size_t most_words = 3;
    std::string_view rest = input;
    const auto count = take_native_count(rest, most_words);
    if (!count) return std::nullopt;
    NameWords words;
    while (words.size() < *count) {
        auto word = take_name_word(rest);
        if (!word) return std::nullopt;
        words.push_back(std::move(*word));
    }
    input = rest;
    return words;
}

std::string serve_name_request(NameTable& table, const NameWords& request) {
    const auto is = [&](std::string_view verb, std::size_t words) {
        return request.size() == words && request.front() == verb;
    };
    if (is("LOOKUP", 2)) return table.lookup(request[1]).value_or("");
    const bool done = (is("PUBLISH", 3) && table.publish(request[1], request[2])) ||
                      (is("UNPUBLISH", 2) && table.unpublish(request[1]));
    return std::string(done ? name_server_success : "FAILURE");
}

}  // namespace iolaus::pmi
