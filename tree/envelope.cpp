#include "tree/envelope.hpp"

namespace iolaus {

namespace {

template <typename EnvelopeType>
auto address_of(EnvelopeType& envelope) {
    return std::tie(envelope.topic, envelope.from, envelope.to, envelope.urgent, envelope.job, envelope.hosts);
}

constexpr std::size_t length_bytes = 3;

}  // namespace

// body | address | the length of the address (big-endian)
std::string pack_envelope(Envelope envelope) {
    std::string message = std::move(envelope.body);
    const std::size_t body_size = message.size();
    wire::put(message, address_of(envelope));
    const std::size_t address_size = message.size() - body_size;
    for (const int shift : {16, 8, 0}) message += static_cast<char>(address_size >> shift);
    return message;
}

Envelope unpack_envelope(std::string message) {
    if (message.size() < length_bytes) wire::malformed();
    const std::size_t address_end = message.size() - length_bytes;
    std::size_t address_size = 0;
    for (const char byte : message.substr(address_end))
        address_size = address_size << 8 | static_cast<unsigned char>(byte);
    if (address_size > address_end) wire::malformed();

    Envelope envelope;
    auto address = address_of(envelope);
    std::string_view bytes = std::string_view(message).substr(address_end - address_size, address_size);
    wire::take(bytes, address);
    if (!bytes.empty()) wire::malformed();
    message.resize(address_end - address_size);
    envelope.body = std::move(message);
    return envelope;
}

}  // namespace iolaus
