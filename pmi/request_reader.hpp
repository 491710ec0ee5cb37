// Splits a client's byte stream into PMI requests. It accepts any input, in pieces of any size.
#pragma once

#include "pmi/message.hpp"

namespace iolaus::pmi {

/// The most that one request may hold. Only a spawn of very many commands comes near it.
constexpr std::size_t longest_request = 1 << 20;

struct PmiRequest : Message {
    std::string_view defect;  ///< why it cannot be served; the command is still named, where it is known
};

/// A PMI-1 spawn comes as one block of lines for each program. All make one request, "spawn",
/// in which each block begins with a field "mcmd".
class RequestReader {
public:
    /// Consumes `input` up to the end of the next request, or all of it.
    std::optional<PmiRequest> take(std::string_view& input);
    /// From now on, input that begins with a length is PMI-2. Lines are still read: every client's init is one.
    void expect_pmi2() { pmi2_expected_ = true; }

private:
    enum class State : std::uint8_t { between_requests, line, rest_of_long_line, pmi2_header, pmi2_body };

    struct PartialSpawn {
        PmiRequest request;
        std::size_t bytes = 0;
        std::size_t blocks_due = 0;
        std::size_t blocks_seen = 0;
    };

    std::optional<PmiRequest> step(std::string_view& input);
    std::optional<PmiRequest> read_line(std::string_view& input);
    std::optional<PmiRequest> read_pmi2_header(std::string_view& input);
    std::optional<PmiRequest> read_pmi2_body(std::string_view& input);
    /// Returns whether that many bytes are now held.
    bool fill(std::string_view& input, std::size_t length);
    std::optional<PmiRequest> add_to_spawn(std::string_view line);

    State state_ = State::between_requests;
    bool pmi2_expected_ = false;
    std::string held_;
    std::size_t body_length_ = 0;
    std::optional<PartialSpawn> spawn_;
};

}  // namespace iolaus::pmi
