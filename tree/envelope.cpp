#include "tree/envelope.hpp"

namespace iolaus {

// body | topic, from, to, urgent | the length of those four (1 byte)
std::string pack_envelope(Envelope envelope) {
    std::string message = std::move(envelope.body);
    const std::size_t body_size = message.size();
    wire::put(message, std::tie(envelope.topic, envelope.from, envelope.to, envelope.urgent));
    message += static_cast<char>(message.size() - body_size);
    return message;
}

Envelope unpack_envelope(std::string message) {
    const std::size_t address_size = message.empty() ? 0 : static_cast<unsigned char>(message.back());
    if (address_size >= message.size()) wire::malformed();
    const std::size_t body_size = message.size() - address_size - 1;
    const auto [topic, from, to, urgent] = wire::decode<std::tuple<Topic, HostId, HostId, bool>>(
        std::string_view(message).substr(body_size, address_size));
    message.resize(body_size);
    return {topic, from, to, urgent, std::move(message)};
}

}  // namespace iolaus
