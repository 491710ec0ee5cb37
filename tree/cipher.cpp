#include "tree/cipher.hpp"

#include <sodium.h>

#include "base/error.hpp"

namespace iolaus {
namespace {

constexpr std::size_t record_length_bytes = 4;
constexpr std::size_t record_tag_bytes = record_overhead - record_length_bytes;
using RecordNonce = std::array<unsigned char, 12>;

static_assert(record_tag_bytes == crypto_aead_aes256gcm_ABYTES);
static_assert(record_tag_bytes == crypto_aead_chacha20poly1305_ietf_ABYTES);
static_assert(sizeof(RecordNonce) == crypto_aead_aes256gcm_NPUBBYTES);
static_assert(sizeof(RecordNonce) == crypto_aead_chacha20poly1305_ietf_NPUBBYTES);
static_assert(sizeof(SessionKey) == crypto_kdf_KEYBYTES);

/// Only a process with a TCP link gets here, so no other pays for it.
void start_sodium() {
    if (sodium_init() < 0) fail("cannot initialise libsodium");
}

[[noreturn]] void reject_record() {
    fail("data on its TCP connection was altered on the way");
}

/// The keys and nonces of the records that one side writes. A record's length is its additional data.
class RecordSeries {
public:
    RecordSeries(CipherKind kind, const SessionKey& session_key, CipherRole author,
                 std::uint64_t records_per_key)
        : uses_aes_(kind == CipherKind::aes256gcm),
          session_key_(session_key),
          context_(author == CipherRole::caller ? "caller__" : "listener"),
          records_per_key_(records_per_key) {}

    /// `record` holds the length already.
    void encrypt(std::string_view text, unsigned char* record) {
        advance();
        const auto* plain = reinterpret_cast<const unsigned char*>(text.data());
        unsigned char* body = record + record_length_bytes;
        if (uses_aes_) {
            crypto_aead_aes256gcm_encrypt_afternm(body, nullptr, plain, text.size(), record,
                                                  record_length_bytes, nullptr, nonce_.data(), &aes_);
        } else {
            crypto_aead_chacha20poly1305_ietf_encrypt(body, nullptr, plain, text.size(), record,
                                                      record_length_bytes, nullptr, nonce_.data(), key_.data());
        }
    }

    bool decrypt(std::string_view record, unsigned char* text) {
        advance();
        const auto* length = reinterpret_cast<const unsigned char*>(record.data());
        const unsigned char* body = length + record_length_bytes;
        const std::size_t size = record.size() - record_length_bytes;
        if (uses_aes_) {
            return crypto_aead_aes256gcm_decrypt_afternm(text, nullptr, nullptr, body, size, length,
                                                         record_length_bytes, nonce_.data(), &aes_) == 0;
        }
        return crypto_aead_chacha20poly1305_ietf_decrypt(text, nullptr, nullptr, body, size, length,
                                                         record_length_bytes, nonce_.data(), key_.data()) == 0;
    }

private:
    void advance() {
        if (count_ % records_per_key_ == 0) {
            crypto_kdf_derive_from_key(key_.data(), key_.size(), count_ / records_per_key_, context_,
                                       session_key_.data());
            if (uses_aes_) crypto_aead_aes256gcm_beforenm(&aes_, key_.data());
        }
        ++count_;
        sodium_increment(nonce_.data(), nonce_.size());
    }

    bool uses_aes_;
    SessionKey session_key_;
    const char* context_;  ///< of crypto_kdf_CONTEXTBYTES letters
    std::uint64_t records_per_key_;
    std::uint64_t count_ = 0;
    RecordNonce nonce_{};
    SessionKey key_{};
    crypto_aead_aes256gcm_state aes_{};
};

/// The size of the record that begins with `bytes`, or of its length while that is incomplete.
std::size_t size_of_record(std::string_view bytes) {
    if (bytes.size() < record_length_bytes) return record_length_bytes;
    std::size_t length = 0;
    for (const char byte : bytes.substr(0, record_length_bytes))
        length = length << 8 | static_cast<unsigned char>(byte);
    if (length > longest_record_text) reject_record();
    return length + record_overhead;
}

class SodiumCipher final : public Cipher {
public:
    SodiumCipher(CipherKind kind, const SessionKey& key, CipherRole role, std::uint64_t records_per_key)
        : sent_(kind, key, role, records_per_key),
          received_(kind, key, role == CipherRole::caller ? CipherRole::listener : CipherRole::caller,
                    records_per_key) {}

    void encrypt(std::string_view text, std::string& records) override {
        while (!text.empty()) {
            const std::string_view piece = text.substr(0, longest_record_text);
            text.remove_prefix(piece.size());
            const std::size_t start = records.size();
            for (const int shift : {24, 16, 8, 0}) records += static_cast<char>(piece.size() >> shift);
            records.resize(start + piece.size() + record_overhead);
            sent_.encrypt(piece, reinterpret_cast<unsigned char*>(&records[start]));
        }
    }

    void decrypt(std::string_view bytes, const OnText& on_text) override {
        if (has_failed_) reject_record();
        has_failed_ = true;  // This stays set if anything below throws.
        while (!bytes.empty()) {
            const std::string_view piece =
                bytes.substr(0, size_of_record(partial_.empty() ? bytes : partial_) - partial_.size());
            bytes.remove_prefix(piece.size());
            const std::string_view record = partial_.empty() && piece.size() == size_of_record(piece)
                                                ? piece
                                                : std::string_view(partial_.append(piece));
            if (record.size() < size_of_record(record)) continue;
            static std::array<char, longest_record_text> text;
            if (!received_.decrypt(record, reinterpret_cast<unsigned char*>(text.data()))) reject_record();
            on_text({text.data(), record.size() - record_overhead});
            partial_.clear();
        }
        has_failed_ = false;
    }

private:
    RecordSeries sent_;
    RecordSeries received_;
    std::string partial_;  ///< the beginning of the next record
    bool has_failed_ = false;
};

}  // namespace

CipherKind fastest_cipher() {
    start_sodium();
    return crypto_aead_aes256gcm_is_available() != 0 ? CipherKind::aes256gcm : CipherKind::chacha20poly1305;
}

std::string_view name_of(CipherKind kind) {
    return kind == CipherKind::aes256gcm ? "aes256gcm" : "chacha20poly1305";
}

std::optional<CipherKind> cipher_named(std::string_view name) {
    for (const CipherKind kind : {CipherKind::chacha20poly1305, CipherKind::aes256gcm}) {
        if (name == name_of(kind)) return kind;
    }
    return std::nullopt;
}

std::unique_ptr<Cipher> make_cipher(CipherKind kind, const SessionKey& key, CipherRole role,
                                    std::uint64_t records_per_key) {
    start_sodium();
    return std::make_unique<SodiumCipher>(kind, key, role, records_per_key);
}

}  // namespace iolaus
