// A request or reply of PMI-1 or PMI-2, and its form on the wire.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace iolaus::pmi {

enum class Dialect : std::uint8_t {
    pmi1,  ///< a line: `cmd=get key=a`
    pmi2,  ///< a length of six characters, then `cmd=kvs-get;key=a;`
};

constexpr std::size_t pmi2_header_length = 6;

struct Field {
    std::string name;
    std::string value;
    bool operator==(const Field&) const = default;
};

/// In their order on the wire. Names repeat in a request to spawn.
using Fields = std::vector<Field>;

struct Message {
    Dialect dialect = Dialect::pmi1;
    std::string command;  ///< empty if the text names none
    Fields fields;

    /// The first field of that name.
    std::optional<std::string> find(std::string_view name) const;

    template <typename Number>
    std::optional<Number> number(std::string_view name) const {
        return parse_number<Number>(find(name).value_or(""));
    }
};

/// Splits at the first `=`.
Field parse_field(std::string_view text);
/// PMI-1 has no escapes, so a word without `=` belongs to the value before it.
Message parse_pmi1(std::string_view line);
/// Takes what follows the length. A doubled semicolon stands for one.
Message parse_pmi2(std::string_view body);
std::string encode(const Message& message);

}  // namespace iolaus::pmi
