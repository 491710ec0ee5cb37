// How two proxies prove to each other that they know the job's secret, without sending it.
//
//     client:    iolaus-proxy NONCE
//     listener:  NONCE PROOF
//     client:    PROOF IDENTITY...
//     listener:  welcome
//
// A proof is an HMAC-SHA-256 of its author's role, the listener's host id and both nonces. Every version
// must keep this exchange, so that the greeting that follows can name a mismatch.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/ranges.hpp"

namespace iolaus::start {

/// Where a proxy finds the secret, unless it is given a file.
constexpr const char* secret_variable = "IOLAUS_PROXY_SECRET";
constexpr std::string_view welcome = "welcome";

/// The listener that is meant. Its id counts, since an address can lead to another proxy of the same job.
struct Credentials {
    std::string secret;
    HostId listener = 0;
};

std::string make_secret();

class ClientHandshake {
public:
    explicit ClientHandshake(Credentials credentials);

    std::string opening() const;
    /// Our proof and identity, or nothing where the listener has failed its own proof.
    std::optional<std::string> answer(std::string_view challenge, std::string_view identity) const;

private:
    Credentials credentials_;
    std::string nonce_;
};

class ServerHandshake {
public:
    explicit ServerHandshake(Credentials credentials) : credentials_(std::move(credentials)) {}

    bool has_challenged() const { return !expected_proof_.empty(); }
    /// Returns nothing if the line is not a proxy's first line.
    std::optional<std::string> challenge(std::string_view opening);
    /// The client's identity, or nothing where its proof is wrong.
    std::optional<std::string> verify(std::string_view answer) const;

private:
    Credentials credentials_;
    std::string expected_proof_;
};

/// The first word of a line, and the rest.
std::pair<std::string_view, std::string_view> split_first_word(std::string_view line);

}  // namespace iolaus::start
