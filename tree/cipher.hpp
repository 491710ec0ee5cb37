// Encryption of a TCP connection with libsodium's AEAD constructions. Each direction is a series of records:
//
//     length of the text (4 bytes, big-endian) | encrypted text | tag (16 bytes; 32 with AEGIS)
//
// A record's nonce is its number, which is not sent, and each direction has its own keys. So a record that is
// altered, replayed, reordered or reflected fails its tag, and so does one that follows a gap.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace iolaus {

/// A host that has one of these has those before it too.
enum class CipherKind : std::uint8_t { chacha20poly1305, aes256gcm, aegis128l };
enum class CipherRole : std::uint8_t { caller, listener };

/// Valid for one connection only.
using SessionKey = std::array<unsigned char, 32>;

constexpr std::size_t longest_record_text = 64 << 10;
constexpr std::size_t most_record_overhead = 4 + 32;

/// An interface, so that a program that makes no cipher links none of libsodium's.
class Cipher {
public:
    using OnText = std::function<void(std::string_view)>;

    virtual ~Cipher() = default;

    /// Appends `text` to `records`, as one record or more.
    virtual void encrypt(std::string_view text, std::string& records) = 0;
    /// Passes on the text of each record that `bytes` completes. Throws Error at the first that is not
    /// authentic.
    virtual void decrypt(std::string_view bytes, const OnText& on_text) = 0;
};

/// With a CPU's AES instructions it is AEGIS-128L, or AES-256-GCM before libsodium 1.0.19. Throws Error.
CipherKind fastest_cipher();
std::string_view name_of(CipherKind kind);
std::optional<CipherKind> cipher_named(std::string_view name);

/// AES-256-GCM is safe for some 350 GB under one key. This changes the key after 64 GiB at most.
constexpr std::uint64_t default_records_per_key = 1 << 20;

/// `kind` must not come after fastest_cipher(). Throws Error.
std::unique_ptr<Cipher> make_cipher(CipherKind kind, const SessionKey& key, CipherRole role,
                                    std::uint64_t records_per_key = default_records_per_key);

}  // namespace iolaus
