// The protocol of Hydra's name server. A request is a count of words, then the words: PUBLISH NAME PORT,
// UNPUBLISH NAME or LOOKUP NAME. A reply is one word. A word is a length, then that many bytes, of which
// the last is NUL. Numbers are 32 bits in the host's byte order.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "pmi/name_table.hpp"

namespace iolaus::pmi {

constexpr std::uint16_t default_name_server_port = 6392;
constexpr std::string_view name_server_success = "SUCCESS";

using NameWords = std::vector<std::string>;

std::string encode_name_request(const NameWords& words);
std::string encode_name_word(const std::string& word);

// These consume the front of `input`. They return nothing, and leave it alone, while it is incomplete,
// and throw Error where it can never be right.
std::optional<NameWords> take_name_request(std::string_view& input);
std::optional<std::string> take_name_word(std::string_view& input);

/// Carries the request out, and returns the word to reply with.
std::string serve_name_request(NameTable& table, const NameWords& request);

}  // namespace iolaus::pmi
