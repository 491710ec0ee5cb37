#include "base/wire.hpp"

#include "base/error.hpp"

namespace iolaus::wire {

void put_varint(std::string& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
    out += static_cast<char>(value);
}

void put_string(std::string& out, std::string_view text) {
    // A long string is mostly followed by a few bytes, which should not cost another copy of it.
    constexpr std::size_t slack = 64;
    if (text.size() > slack) out.reserve(out.size() + text.size() + slack);
    put_varint(out, text.size());
    out += text;
}

std::uint64_t take_varint(std::string_view& in) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !in.empty(); shift += 7) {
        const auto byte = static_cast<unsigned char>(in.front());
        in.remove_prefix(1);
        value |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return value;
    }
    malformed();
}

std::size_t take_length(std::string_view& in) {
    const std::uint64_t length = take_varint(in);
    if (length > in.size()) malformed();
    return length;
}

void malformed() {
    fail("a message is malformed");
}

}  // namespace iolaus::wire
