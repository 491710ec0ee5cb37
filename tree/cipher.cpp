#include "tree/cipher.hpp"

#include <sodium.h>

#include <algorithm>

#include "base/error.hpp"

namespace iolaus {
namespace {

constexpr std::size_t record_length_bytes = 4;
constexpr std::array<std::string_view, 3> cipher_names = {"chacha20poly1305", "aes256gcm", "aegis128l"};

/// One of libsodium's constructions, which all have the same interface.
struct Aead {
    decltype(&crypto_aead_aes256gcm_encrypt) encrypt;
    decltype(&crypto_aead_aes256gcm_decrypt) decrypt;
    std::size_t tag_bytes;
};

/// By CipherKind. Each reads as much of a key and of a nonce as it needs.
constexpr std::array aeads = {
    Aead{crypto_aead_chacha20poly1305_ietf_encrypt, crypto_aead_chacha20poly1305_ietf_decrypt,
         crypto_aead_chacha20poly1305_ietf_ABYTES},
    Aead{crypto_aead_aes256gcm_encrypt, crypto_aead_aes256gcm_decrypt, crypto_aead_aes256gcm_ABYTES},
#ifdef crypto_aead_aegis128l_ABYTES
    Aead{crypto_aead_aegis128l_encrypt, crypto_aead_aegis128l_decrypt, crypto_aead_aegis128l_ABYTES},
#endif
};
using RecordNonce = std::array<unsigned char, 16>;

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
        : aead_(aeads.at(static_cast<std::size_t>(kind))),
          session_key_(session_key),
          context_(author == CipherRole::caller ? "caller__" : "listener"),
          records_per_key_(records_per_key) {}

    std::size_t overhead() const { return record_length_bytes + aead_.tag_bytes; }

    /// The size of the record that begins with `bytes`, or of its length while that is incomplete.
    std::size_t size_of_record(std::string_view bytes) const {
        if (bytes.size() < record_length_bytes) return record_length_bytes;
        std::size_t length = 0;
        for (const char byte : bytes.substr(0, record_length_bytes))
            length = length << 8 | static_cast<unsigned char>(byte);
        if (length > longest_record_text) reject_record();
        return length + overhead();
    }

    /// `record` holds the length already.
    void encrypt(std::string_view text, unsigned char* record) {
        advance();
        aead_.encrypt(record + record_length_bytes, nullptr,
                      reinterpret_cast<const unsigned char*>(text.data()), text.size(), record,
                      record_length_bytes, nullptr, nonce_.data(), key_.data());
    }

    bool decrypt(std::string_view record, unsigned char* text) {
        advance();
        const auto* length = reinterpret_cast<const unsigned char*>(record.data());
        return aead_.decrypt(text, nullptr, nullptr, length + record_length_bytes,
                             record.size() - record_length_bytes, length, record_length_bytes, nonce_.data(),
                             key_.data()) == 0;
    }

private:
    void advance() {
        if (count_ % records_per_key_ == 0) {
            crypto_kdf_derive_from_key(key_.data(), key_.size(), count_ / records_per_key_, context_,
                                       session_key_.data());
        }
        ++count_;
        sodium_increment(nonce_.data(), nonce_.size());
    }

    const Aead& aead_;
    SessionKey session_key_;
    const char* context_;  ///< of crypto_kdf_CONTEXTBYTES letters
    std::uint64_t records_per_key_;
    std::uint64_t count_ = 0;
    RecordNonce nonce_{};
    SessionKey key_{};
};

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
            records.resize(start + piece.size() + sent_.overhead());
            sent_.encrypt(piece, reinterpret_cast<unsigned char*>(&records[start]));
        }
    }

    void decrypt(std::string_view bytes, const OnText& on_text) override {
        if (has_failed_) reject_record();
        has_failed_ = true;  // This stays set if anything below throws.
        while (!bytes.empty()) {
            const std::string_view piece = bytes.substr(
                0, received_.size_of_record(partial_.empty() ? bytes : partial_) - partial_.size());
            bytes.remove_prefix(piece.size());
            const std::string_view record = partial_.empty() && piece.size() == received_.size_of_record(piece)
                                                ? piece
                                                : std::string_view(partial_.append(piece));
            if (record.size() < received_.size_of_record(record)) continue;
            static std::array<char, longest_record_text> text;
            if (!received_.decrypt(record, reinterpret_cast<unsigned char*>(text.data()))) reject_record();
            on_text({text.data(), record.size() - received_.overhead()});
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
    if (crypto_aead_aes256gcm_is_available() == 0) return CipherKind::chacha20poly1305;
    return static_cast<CipherKind>(aeads.size() - 1);
}

std::string_view name_of(CipherKind kind) {
    return cipher_names.at(static_cast<std::size_t>(kind));
}

std::optional<CipherKind> cipher_named(std::string_view name) {
    const auto* const found = std::find(cipher_names.begin(), cipher_names.end(), name);
    if (found == cipher_names.end()) return std::nullopt;
    return static_cast<CipherKind>(found - cipher_names.begin());
}

std::unique_ptr<Cipher> make_cipher(CipherKind kind, const SessionKey& key, CipherRole role,
                                    std::uint64_t records_per_key) {
    start_sodium();
    return std::make_unique<SodiumCipher>(kind, key, role, records_per_key);
}

}  // namespace iolaus
