#include "tree/start/handshake.hpp"

#include <fmt/core.h>
#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/utils.h>

#include <array>

#include "base/text.hpp"

namespace iolaus::start {
namespace {

constexpr std::string_view opening_word = "iolaus-proxy";
constexpr std::size_t secret_bytes = 32;
constexpr std::size_t nonce_bytes = 16;

const unsigned char* as_unsigned(const std::string& text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

std::string make_proof(const Credentials& credentials, std::string_view role, std::string_view caller_nonce,
                       std::string_view listener_nonce) {
    const std::string text =
        fmt::format("{} {} {} {}", role, credentials.listener, caller_nonce, listener_nonce);
    crypto_auth_hmacsha256_state state;
    std::array<unsigned char, crypto_auth_hmacsha256_BYTES> code{};
    crypto_auth_hmacsha256_init(&state, as_unsigned(credentials.secret), credentials.secret.size());
    crypto_auth_hmacsha256_update(&state, as_unsigned(text), text.size());
    crypto_auth_hmacsha256_final(&state, code.data());
    std::array<char, 2 * crypto_auth_hmacsha256_BYTES + 1> digits{};
    return sodium_bin2hex(digits.data(), digits.size(), code.data(), code.size());
}

bool is_same_proof(std::string_view given, std::string_view expected) {
    return given.size() == expected.size() && sodium_memcmp(given.data(), expected.data(), given.size()) == 0;
}

}  // namespace

std::string make_secret() {
    return random_token(secret_bytes);
}

std::pair<std::string_view, std::string_view> split_first_word(std::string_view line) {
    const std::size_t space = line.find(' ');
    if (space == line.npos) return {line, {}};
    return {line.substr(0, space), line.substr(space + 1)};
}

ClientHandshake::ClientHandshake(Credentials credentials)
    : credentials_(std::move(credentials)), nonce_(random_token(nonce_bytes)) {}

std::string ClientHandshake::opening() const {
    return fmt::format("{} {}", opening_word, nonce_);
}

std::optional<std::string> ClientHandshake::answer(std::string_view challenge,
                                                   std::string_view identity) const {
    const auto [their_nonce, proof] = split_first_word(challenge);
    if (!is_same_proof(proof, make_proof(credentials_, "listener", nonce_, their_nonce))) return std::nullopt;
    return fmt::format("{} {}", make_proof(credentials_, "caller", nonce_, their_nonce), identity);
}

std::optional<std::string> ServerHandshake::challenge(std::string_view opening) {
    const auto [word, their_nonce] = split_first_word(opening);
    if (word != opening_word || their_nonce.size() != 2 * nonce_bytes) return std::nullopt;
    const std::string nonce = random_token(nonce_bytes);
    expected_proof_ = make_proof(credentials_, "caller", their_nonce, nonce);
    return fmt::format("{} {}", nonce, make_proof(credentials_, "listener", their_nonce, nonce));
}

std::optional<std::string> ServerHandshake::verify(std::string_view answer) const {
    const auto [proof, identity] = split_first_word(answer);
    if (!has_challenged() || !is_same_proof(proof, expected_proof_)) return std::nullopt;
    return std::string(identity);
}

}  // namespace iolaus::start
