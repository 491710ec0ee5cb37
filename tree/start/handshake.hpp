// How two proxies prove to each other that they know the job's secret, without sending it, and agree on a key.
//
//     client:    iolaus-proxy NONCE
//     listener:  NONCE PROOF
//     client:    PROOF FASTEST_CIPHER IDENTITY...
//     listener:  welcome CIPHER
//
// A proof is an HMAC-SHA-256 of its author's role, the listener's host id and both nonces. The key is one
// of the last two lines too, so if any line was altered, the first record fails. Every version must keep this
// exchange, so that the greeting that follows can name a mismatch. Versions before 0.3 name no cipher.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/ranges.hpp"
#include "tree/cipher.hpp"

namespace iolaus::start {

/// Where a proxy finds the secret, unless it is given a file.
constexpr const char* secret_variable = "IOLAUS_PROXY_SECRET";

/// The listener that is meant. Its id counts, since an address can lead to another proxy of the same job.
struct Credentials {
    std::string secret;
    HostId listener = 0;
};

std::string make_secret();

class ClientHandshake {
public:
    explicit ClientHandshake(Credentials credentials, CipherKind fastest = fastest_cipher());

    std::string opening() const;
    /// Our proof and identity, or nothing where the listener has failed its own proof.
    std::optional<std::string> answer(std::string_view challenge, std::string_view identity);
    /// Given the listener's last line. Throws Error where that names no cipher that we have.
    std::unique_ptr<Cipher> finish(std::string_view welcome) const;

private:
    Credentials credentials_;
    CipherKind fastest_;
    std::string nonce_;
    std::string answer_;
};

/// A client that has proved the secret.
struct Admission {
    std::string identity;
    std::string welcome;  ///< to be sent unencrypted
    std::unique_ptr<Cipher> cipher;  ///< null for a version that cannot encrypt, which `welcome` sends away
};

class ServerHandshake {
public:
    explicit ServerHandshake(Credentials credentials, CipherKind fastest = fastest_cipher())
        : credentials_(std::move(credentials)), fastest_(fastest) {}

    bool has_challenged() const { return !nonce_.empty(); }
    /// Returns nothing if the line is not a proxy's first line.
    std::optional<std::string> challenge(std::string_view opening);
    /// Returns nothing where the client's proof is wrong.
    std::optional<Admission> verify(std::string_view answer) const;

private:
    Credentials credentials_;
    CipherKind fastest_;
    std::string nonce_;
    std::string their_nonce_;
};

/// The first word of a line, and the rest.
std::pair<std::string_view, std::string_view> split_first_word(std::string_view line);

}  // namespace iolaus::start
