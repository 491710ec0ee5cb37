// Relayed stdin; see iofwd/input_reader.hpp and iofwd/input_feed.hpp.
#pragma once

#include "tree/envelope.hpp"

namespace iolaus {

struct InputBytes {
    std::string bytes;  ///< none: the end of input
    bool is_sample = false;
    IOLAUS_FIELDS(bytes, is_sample)
};

struct InputTaken {
    std::uint64_t total = 0;
    IOLAUS_FIELDS(total)
};

/// The host's last reader has exited.
struct InputClosed {
    std::uint64_t total_read = 0;
    IOLAUS_FIELDS(total_read)
};

using InputMessage = std::variant<InputBytes, InputTaken, InputClosed>;
template <>
inline constexpr std::optional<Topic> topic_of<InputMessage> = Topic::input;

}  // namespace iolaus
