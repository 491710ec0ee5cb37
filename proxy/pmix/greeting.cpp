#include "proxy/pmix/greeting.hpp"

#include <unistd.h>

#include <array>
#include <cstring>

#include "base/text.hpp"

namespace iolaus::pmix {
namespace {

// A header with the body's length, then: security module, credential, kind of peer, namespace, rank, version.
constexpr std::size_t greeting_header_size = 16;
constexpr std::size_t greeting_length_at = 8;
constexpr std::size_t longest_greeting = 8192;
constexpr std::string_view plain_client("\0", 1);

using Credential = std::array<std::uint32_t, 2>;  // user and group

/// Reading past the end yields nothing, and is noted.
struct GreetingFields {
    std::string_view rest;
    bool overran = false;

    std::string_view bytes(std::size_t count) {
        overran |= count > rest.size();
        const std::string_view taken = rest.substr(0, count);
        rest.remove_prefix(taken.size());
        return taken;
    }

    std::string text() {
        std::string taken(bytes(rest.find('\0')));
        bytes(1);
        return taken;
    }

    std::uint32_t big_endian() {
        std::uint32_t number = 0;
        for (const char byte : bytes(sizeof number)) number = number << 8 | static_cast<unsigned char>(byte);
        return number;
    }
};

}  // namespace

Greeting parse_greeting(std::string_view bytes) {
    if (bytes.size() < greeting_header_size) return {};
    std::uint32_t length = 0;
    std::memcpy(&length, &bytes[greeting_length_at], sizeof length);
    const std::size_t size = greeting_header_size + length;
    if (size > longest_greeting || bytes.size() > size) return {.state = Greeting::State::malformed};
    if (bytes.size() < size) return {};

    Greeting greeting;
    GreetingFields fields{bytes.substr(greeting_header_size)};
    const std::string security = fields.text();
    const std::string_view credential = fields.bytes(fields.big_endian());
    if (security == "native" && credential.size() == sizeof(Credential)) {
        greeting.credential_at = static_cast<std::size_t>(credential.data() - bytes.data());
    }
    const bool is_client = fields.bytes(1) == plain_client;
    greeting.job_name = fields.text();
    greeting.rank = fields.big_endian();
    greeting.version = fields.text();
    greeting.state = is_client && !fields.overran ? Greeting::State::complete : Greeting::State::malformed;
    return greeting;
}

void state_our_identity(const Greeting& greeting, std::string& bytes) {
    const Credential ours = {geteuid(), getegid()};
    if (greeting.credential_at != 0) std::memcpy(&bytes[greeting.credential_at], ours.data(), sizeof ours);
}

int group_dialect(std::string_view version) {
    std::vector<int> numbers;
    for (const std::string_view part : split(version, '.')) {
        std::from_chars(part.data(), part.data() + part.size(), numbers.emplace_back());  // "4rc1" is 4
    }
    if (numbers < std::vector{4, 2, 4}) return 1;
    return numbers.front() < 6 ? 2 : 3;
}

}  // namespace iolaus::pmix
