// --torch: where the ranks meet.
#pragma once

#include "tree/envelope.hpp"

namespace iolaus {

/// Rank 0's host chooses the port. mpiexec adds the address, and tells every host before the ranks start.
struct TorchMaster {
    std::string address;
    std::uint16_t port = 0;
    IOLAUS_FIELDS(address, port)
};

using TorchMessage = std::variant<TorchMaster>;
template <>
inline constexpr std::optional<Topic> topic_of<TorchMessage> = Topic::torch;

}  // namespace iolaus
