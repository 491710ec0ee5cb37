#include "tree/start/handshake.hpp"

#include <fmt/core.h>
#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/utils.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

constexpr std::string_view opening_word = "iolaus-proxy";
constexpr std::size_t secret_bytes = 32;
constexpr std::size_t nonce_bytes = 16;

const unsigned char* as_unsigned(const std::string& text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

/// `purpose` is one word, which keeps the two proofs and the key apart.
SessionKey authenticate(const Credentials& credentials, std::string_view purpose, std::string_view subject) {
    const std::string text = fmt::format("{} {} {}", purpose, credentials.listener, subject);
    crypto_auth_hmacsha256_state state;
    SessionKey code{};
    static_assert(sizeof code == crypto_auth_hmacsha256_BYTES);
    crypto_auth_hmacsha256_init(&state, as_unsigned(credentials.secret), credentials.secret.size());
    crypto_auth_hmacsha256_update(&state, as_unsigned(text), text.size());
    crypto_auth_hmacsha256_final(&state, code.data());
    return code;
}

std::string make_proof(const Credentials& credentials, std::string_view role, std::string_view caller_nonce,
                       std::string_view listener_nonce) {
    const SessionKey code = authenticate(credentials, role, fmt::format("{} {}", caller_nonce, listener_nonce));
    std::array<char, 2 * sizeof code + 1> digits{};
    return sodium_bin2hex(digits.data(), digits.size(), code.data(), code.size());
}

/// The answer holds the caller's proof, and the nonces are in that.
SessionKey make_session_key(const Credentials& credentials, std::string_view answer, std::string_view welcome) {
    return authenticate(credentials, "key", fmt::format("{}\n{}", answer, welcome));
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

ClientHandshake::ClientHandshake(Credentials credentials, CipherKind fastest)
    : credentials_(std::move(credentials)), fastest_(fastest), nonce_(random_token(nonce_bytes)) {}

std::string ClientHandshake::opening() const {
    return fmt::format("{} {}", opening_word, nonce_);
}

std::optional<std::string> ClientHandshake::answer(std::string_view challenge, std::string_view identity) {
    const auto [their_nonce, proof] = split_first_word(challenge);
    if (!is_same_proof(proof, make_proof(credentials_, "listener", nonce_, their_nonce))) return std::nullopt;
    answer_ = fmt::format("{} {} {}", make_proof(credentials_, "caller", nonce_, their_nonce),
                          name_of(fastest_), identity);
    return answer_;
}

std::unique_ptr<Cipher> ClientHandshake::finish(std::string_view welcome) const {
    const auto kind = cipher_named(split_first_word(welcome).second);
    if (!kind || *kind > fastest_)
        fail("the listener runs another Iolaus than our " IOLAUS_VERSION "; install one version on all hosts");
    return make_cipher(*kind, make_session_key(credentials_, answer_, welcome), CipherRole::caller);
}

std::optional<std::string> ServerHandshake::challenge(std::string_view opening) {
    const auto [word, their_nonce] = split_first_word(opening);
    if (word != opening_word || their_nonce.size() != 2 * nonce_bytes) return std::nullopt;
    nonce_ = random_token(nonce_bytes);
    their_nonce_ = their_nonce;
    return fmt::format("{} {}", nonce_, make_proof(credentials_, "listener", their_nonce_, nonce_));
}

std::optional<Admission> ServerHandshake::verify(std::string_view answer) const {
    const auto [proof, rest] = split_first_word(answer);
    if (!has_challenged() || !is_same_proof(proof, make_proof(credentials_, "caller", their_nonce_, nonce_)))
        return std::nullopt;
    const auto [name, identity] = split_first_word(rest);
    const auto theirs = cipher_named(name);
    if (!theirs) {
        return Admission{.welcome =
                             "welcome\nleave this host runs an older Iolaus than mpiexec's " IOLAUS_VERSION
                             "; install one version on all hosts"};
    }
    const CipherKind kind = std::min(*theirs, fastest_);
    const std::string welcome = fmt::format("welcome {}", name_of(kind));
    return Admission{std::string(identity), welcome,
                     make_cipher(kind, make_session_key(credentials_, answer, welcome), CipherRole::listener)};
}

}  // namespace iolaus::start
